/* What one-sided calls depend on, apart from the collectives of a window. */
#ifndef RANKWEAVE_ANALYSIS_MPI_MPI_WINDOWS_H
#define RANKWEAVE_ANALYSIS_MPI_MPI_WINDOWS_H

#include "analysis/mpi/mpi_thread.h"

/* The open epochs of a window. A zeroed one has none. */
struct window {
    rank_list origins, targets; /* of MPI_Win_post and MPI_Win_start */
    uint32_t start_segment;
    const struct mpi_thread *starter;
    struct map exclusive_targets;
    rank_list unflushed; /* the targets of some calls since the last flush of all */
};

/* Calls on one target in quick succession, which may be a rank that watches a value. */
struct window_loop {
    struct segment_range range;
    uint64_t channel;
    const struct site *update; /* the first put or atomic operation, or NULL */
    uint32_t calls;
    int64_t end_ns, busy_ns; /* the second is the time on a CPU between the calls */
    bool watches_memory;     /* it has an MPI_Win_sync */
};

static inline bool kind_is_one_sided(enum site_kind kind)
{
    return (kind >= KIND_WINDOW_POST && kind <= KIND_WINDOW_ACCUMULATE) || kind == KIND_WINDOW_SYNC;
}

/* All of these are false when memory runs out. */

/* Takes the end of a one-sided call, or of a test that closed an epoch. `off_cpu_ns` is of the time
 * since the call before it. */
MUST_CHECK bool mpi_windows_take_end(struct mpi_thread *thread, struct mpi_rank *rank,
                                     struct window_loop *loop, const struct site *site,
                                     const struct event *end, int64_t off_cpu_ns);
/* The thread has made another kind of call, or no more. */
MUST_CHECK bool mpi_windows_end_loop(struct mpi_thread *thread, struct window_loop *loop);
void mpi_windows_free(struct mpi_rank *rank);

#endif
