/* Clock markers during the run. They ride on the program's blocking collectives on the world that
 * nobody leaves before all have entered, so they add no synchronisation of their own. All ranks
 * count those calls, and meet at counts that rank 0 announces. */
#ifndef RANKWEAVE_MPI_JOB_RESYNC_H
#define RANKWEAVE_MPI_JOB_RESYNC_H

#include "mpi/library/library.h"

#include <stdint.h>

/* From 1; 0 while there is no re-sync. */
extern uint64_t world_collectives;

ALWAYS_INLINE uint64_t resync_count(void)
{
    return __atomic_load_n(&world_collectives, __ATOMIC_RELAXED);
}

/* `first_sync_ns` is how long the thorough measurement in MPI_Init took. */
void resync_start(MPI_Comm comm, double percent, uint64_t first_sync_ns);

/* Takes the count from before the call, so that a call that we see twice counts once. */
void resync_after_collective(uint64_t count_before);

void resync_stop(void);

#endif
