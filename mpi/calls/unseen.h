/* Counts what the program does through MPI that the trace cannot hold, so that it can say so. */
#ifndef RANKWEAVE_MPI_CALLS_UNSEEN_H
#define RANKWEAVE_MPI_CALLS_UNSEEN_H

#include "mpi/library/library.h"

/* All members of `comm` call this once they have spawned the other side of `made`. */
void unseen_count_spawned(MPI_Comm comm, int root, MPI_Comm made);

/* For a send or receive inside another call. MPI's own do not matter, but one from a callback of
 * the program may have a partner that is recorded, and then shifts the later arrows. */
void unseen_count_message(enum entry entry, const void *caller);

/* Call at the end. */
void unseen_note_total(void);

#endif
