/* The processes that a call depends on, where its envelope cannot name them. Both kinds are groups
 * of the spool, or 0 if they are not known. Only the first call asks MPI. */
#ifndef RANKWEAVE_MPI_CALLS_PARTNERS_H
#define RANKWEAVE_MPI_CALLS_PARTNERS_H

#include "mpi/calls/comms.h"

uint32_t partners_in_group(MPI_Group group);
/* Before the handle is freed, after which it may stand for another group. */
void partners_forget_group(uintptr_t handle);

/* Those from which a neighbourhood collective on `comm` receives. `on` is what we know of it. */
uint32_t partners_in_topology(struct known_comm *on, MPI_Comm comm);

#endif
