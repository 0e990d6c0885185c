/* What the commands do through MPI. It is a module for each binary interface, so that the command
 * itself needs no MPI library. */
#ifndef RANKWEAVE_MPI_COMMANDS_MPI_COMMANDS_H
#define RANKWEAVE_MPI_COMMANDS_MPI_COMMANDS_H

#include "trace/team/team.h"

struct mpi_commands {
    struct team *(*start)(void); /* it ends the job if it fails */
    void (*finish)(void);
    /* Between those two. Returns the exit status. */
    int (*collect)(const char *spool, const char *target);
};

#define MPI_COMMANDS_ENTRY "rankweave_private_mpi_commands"

/* Loads the launcher's MPI and the module that suits it, and joins the job. NULL with a message. */
const struct mpi_commands *mpi_commands_start(struct team **team);

#endif
