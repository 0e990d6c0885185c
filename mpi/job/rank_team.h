/* A team whose members are the ranks of a communicator. */
#ifndef RANKWEAVE_MPI_JOB_RANK_TEAM_H
#define RANKWEAVE_MPI_JOB_RANK_TEAM_H

#include "base/compiler.h"
#include "mpi/library/library.h"
#include "trace/team/team.h"

struct rank_team {
    struct team team;
    MPI_Comm comm;
    void *inbox;
    int round;
};

/* Local. False when memory runs out; after that nothing can fail. */
MUST_CHECK bool rank_team_start(struct rank_team *team, MPI_Comm comm);

void rank_team_free(struct rank_team *team);

#endif
