/* Tells a thread that polls because it has nothing to do from one that polls amid its work. The
 * first is waiting, so its polls and all between them become part of the call that ends them. */
#ifndef RANKWEAVE_ANALYSIS_MPI_MPI_POLLS_H
#define RANKWEAVE_ANALYSIS_MPI_MPI_POLLS_H

#include "analysis/mpi/mpi_thread.h"

/* Polls that found nothing, with at most local calls between them. A zeroed one is not open. */
struct poll_loop {
    uint32_t first; /* segment */
    uint32_t last;  /* that of its last poll */
    int64_t last_end_ns;
    uint64_t failed_polls, empty_successes;
    int64_t in_calls_ns;
    struct off_cpu off_cpu;
    /* A loop that slept has found something, and was waiting unless it goes on regardless. */
    uint32_t found_segment;
    const struct site *found_site;
};

/* The timeline's last segment is this run of failed polls. */
void mpi_polls_take_run(struct mpi_thread *thread, struct poll_loop *loop,
                        const struct event *polls);
/* Takes the end of any call. `off_cpu` is by off_cpu_part. False when memory runs out. */
MUST_CHECK bool mpi_polls_take_end(struct mpi_thread *thread, struct poll_loop *loop,
                                   const struct site *site, int64_t end_ns, bool is_local,
                                   const struct off_cpu *off_cpu);
/* The thread makes no more calls. False when memory runs out. */
MUST_CHECK bool mpi_polls_finish(struct mpi_thread *thread, struct poll_loop *loop);

#endif
