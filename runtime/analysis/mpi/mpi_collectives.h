/* Who waits for whom in MPI's collectives: those of communicators, of windows and of files. */
#ifndef RANKWEAVE_ANALYSIS_MPI_MPI_COLLECTIVES_H
#define RANKWEAVE_ANALYSIS_MPI_MPI_COLLECTIVES_H

#include "analysis/mpi/mpi_thread.h"

/* Whether the members of such a call meet in it. */
bool mpi_call_is_collective(struct meaning meaning);

/* These take the end of such a call, and the start of a persistent collective within the open call.
 * False when memory runs out. */
MUST_CHECK bool mpi_collectives_take_end(struct mpi_thread *thread, struct mpi_rank *rank,
                                         const struct event *end);
MUST_CHECK bool mpi_collectives_take_start(struct mpi_thread *thread, struct mpi_rank *rank,
                                           const struct event *start);

#endif
