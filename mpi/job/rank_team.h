/* A team whose members are the ranks of a communicator. */
#ifndef RANKWEAVE_MPI_JOB_RANK_TEAM_H
#define RANKWEAVE_MPI_JOB_RANK_TEAM_H

#include "base/compiler.h"
#include "trace/team/team.h"

#ifdef RANKWEAVE_LINKS_MPI
#include <mpi.h>
#define REAL(name) MPI_##name
#else
#include "mpi/library/library.h"
#endif

struct rank_team {
    struct team team;
    MPI_Comm comm;
    void *inbox;
    size_t inbox_size;
    int round;
    /* For a team whose members hold several ranks, and so may pass PARCEL_SIZE_LIMIT; else NULL. */
    void (*widen_inbox)(struct rank_team *team, size_t size);
    bool may_sleep; /* after a long wait */
};

/* Local. False when memory runs out; after that nothing can fail. */
MUST_CHECK bool rank_team_start(struct rank_team *team, MPI_Comm comm);

void rank_team_free(struct rank_team *team);

#endif
