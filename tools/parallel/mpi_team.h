/* The module that joins the processes of --parallel. Only it needs an MPI library. */
#ifndef RANKWEAVE_PARALLEL_MPI_TEAM_H
#define RANKWEAVE_PARALLEL_MPI_TEAM_H

#include "trace/team/team.h"

struct mpi_team_module {
    struct team *(*start)(void); /* it ends the job if it fails */
    void (*finish)(void);
};

#define MPI_TEAM_LIBRARY "librankweave-parallel.so"
#define MPI_TEAM_ENTRY "rankweave_private_mpi_team"

#endif
