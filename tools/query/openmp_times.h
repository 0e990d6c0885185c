/* Divides the time of a rank's OpenMP threads into work and kinds of idleness. docs/openmp.md
 * defines the figures. */
#ifndef RANKWEAVE_QUERY_OPENMP_TIMES_H
#define RANKWEAVE_QUERY_OPENMP_TIMES_H

#include "analysis/timelines/left_out.h"
#include "trace/model/reader.h"

/* Sums over threads. The first four add up to their time in a region, less that in inner ones. */
struct thread_times {
    int64_t work_ns, wait_ns, lock_wait_ns;
    int64_t mpi_ns;       /* in MPI, or idle while a thread of a team is */
    int64_t imbalance_ns; /* the part of the waiting by which the work is less than the longest */
};

struct team_member {
    uint32_t thread;
    struct thread_times times;
};

/* One execution of a parallel region. */
struct region_run {
    uint32_t site, thread; /* that started it */
    int64_t start_ns, duration_ns;
    /* If no other region ran meanwhile, the time in which none of its threads was in MPI; or 0. */
    int64_t alone_ns;
    const struct team_member *members;
    size_t member_count;
};

struct rank_times {
    int64_t threads;        /* the most that were in teams at once */
    int64_t serial_ns;      /* outside regions and outside MPI */
    int64_t serial_idle_ns; /* of the other threads, during that */
    int64_t unused_ns;      /* of the threads that a region's team left out */
    struct thread_times in_regions;
};

struct openmp_reading {
    /* Only this counts. It is in cropped times if there is a `left_out`. An end that is not given
     * is the rank's first or last event. */
    struct period period;
    const struct left_out *left_out;
    /* False when memory runs out. */
    bool (*visit)(void *context, const struct region_run *run);
    void *context;
};

/* Reads the rank from its start. False when memory runs out. */
MUST_CHECK bool openmp_times_read(struct rank_times *times, struct reader *reader,
                                  const struct openmp_reading *reading);

void thread_times_add(struct thread_times *sum, const struct thread_times *part);
/* The time of so many threads. Like the sums, it stops at the largest number. */
int64_t times_threads(int64_t ns, int64_t threads);

#endif
