/* The sessions that the program has open. Without MPI_Init, only they know the ranks of the world.
 */
#ifndef RANKWEAVE_MPI_CALLS_SESSIONS_H
#define RANKWEAVE_MPI_CALLS_SESSIONS_H

#include "mpi/library/library.h"

void sessions_add(MPI_Session session);
void sessions_forget(uintptr_t session);
bool sessions_are_open(void);

/* After true, give it back with world_group_release(); until then no session can end. */
MUST_CHECK bool world_group_take(MPI_Group *group);
void world_group_release(MPI_Group *group);

/* Whether MPI_COMM_WORLD may be used. */
extern bool has_comm_world;

#endif
