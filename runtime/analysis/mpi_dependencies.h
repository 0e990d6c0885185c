/* What the MPI calls of one thread depend on. */
#ifndef RANKWEAVE_ANALYSIS_MPI_DEPENDENCIES_H
#define RANKWEAVE_ANALYSIS_MPI_DEPENDENCIES_H

#include "analysis/timelines.h"

/* A zeroed one has made no call. */
struct mpi_thread {
    struct timeline timeline;
    uint32_t call;          /* the segment of the open or the last call */
    struct meaning meaning; /* of that call */
    uint32_t looked;        /* that of a probe or a run of polls just before it, or 0 */
    uint32_t started;       /* the request that the open call has started, or 0 */
    struct map requests;    /* the open ones, by number */
    /* In old traces, all receives of a call that starts several have one number. */
    uint32_t shared_request, shared_request_segment;
};

/* The timeline's last segment is a call with this meaning, or a run of polls. */
void mpi_thread_enter(struct mpi_thread *thread, struct meaning meaning, bool is_run_of_polls);
/* Takes a send, a receive, or the start or completion of a request, within the open call. False
 * when memory runs out. */
MUST_CHECK bool mpi_thread_take(struct mpi_thread *thread, const struct event *event);
/* Takes the end of a call that was a numbered collective. False when memory runs out. */
MUST_CHECK bool mpi_thread_take_collective(struct mpi_thread *thread, struct timelines *timelines,
                                           const struct process *process, const struct event *end);

#endif
