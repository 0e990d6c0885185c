/* What a thread's messages depend on, and which call completes each of its requests. */
#ifndef RANKWEAVE_ANALYSIS_MPI_MPI_REQUESTS_H
#define RANKWEAVE_ANALYSIS_MPI_MPI_REQUESTS_H

#include "analysis/mpi/mpi_thread.h"

/* All of these are false when memory runs out. */

/* Takes a send, a receive, or the start or completion of a request, within the open call. */
MUST_CHECK bool mpi_requests_take(struct mpi_thread *thread, const struct mpi_rank *rank,
                                  const struct event *event);
/* The request that the open call has started is a collective, and waits in the dependencies from
 * `first` on. */
MUST_CHECK bool mpi_requests_tie_parts(struct mpi_thread *thread, size_t first, bool is_on_file);
/* Takes the end of a call that has found a message, but not received it. */
MUST_CHECK bool mpi_requests_take_probe(struct mpi_thread *thread, const struct event *end);
/* The open call received from this rank, but only after the piece's end. */
MUST_CHECK bool mpi_requests_add_late_sender(struct mpi_thread *thread, int32_t sender);
/* The open call could have ended from that time on, but may have needed the partner in MPI. */
MUST_CHECK bool mpi_requests_await_progress(struct mpi_thread *thread, int32_t partner,
                                            int64_t from_ns);
/* The same for all partners of the open call, once it has ended. Its start may be that of the polls
 * before it. */
MUST_CHECK bool mpi_requests_await_partners(struct mpi_thread *thread, const struct mpi_rank *rank,
                                            int64_t start_ns, int64_t end_ns);
/* A rank that polls amid its work would go on working if it found nothing. So what such polls have
 * found is taken to be needed only by the open call, which is the next of another kind. */
void mpi_requests_claim_found(struct mpi_thread *thread);

#endif
