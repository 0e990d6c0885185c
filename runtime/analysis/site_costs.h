/* Divides the time in calls among the places that made them, by the same waits as the ranks'
 * accounts. */
#ifndef RANKWEAVE_ANALYSIS_SITE_COSTS_H
#define RANKWEAVE_ANALYSIS_SITE_COSTS_H

#include "analysis/mpi/call_log.h"
#include "analysis/timelines/options.h"
#include "analysis/timelines/timelines.h"

/* Stands for the call in which a rank that has no MPI_Finalize waits for the others. */
#define END_OF_RUN_NAME "(end of the run)"

/* As in a rank's account. */
struct call_times {
    int64_t wait_ns, transfer_ns, io_ns, unmatched_ns;
};

static inline int64_t call_times_total_ns(const struct call_times *times)
{
    return times->wait_ns + times->transfer_ns + times->io_ns + times->unmatched_ns;
}

/* For the options' `take_call`. The calls of a thread come in order. */
struct call_cost {
    int32_t rank;
    uint32_t thread;
    int64_t begin_ns; /* in the trace's times */
    const char *path; /* as a tally's; valid until the taker returns */
    struct call_times times;
    bool is_end_of_run; /* so no event stands for it */
};

/* The calls of several ranks, which must be added rank by rank. A zeroed one is empty. */
struct call_sums {
    int64_t count, bytes;
    bool has_bytes;
    struct call_times times;
    /* Over the ranks that have such calls, once it is closed */
    int64_t ranks, least_ns, most_ns;
    int32_t most_rank;

    bool is_open;
    int32_t open_rank;
    int64_t open_ns;
};

/* `bytes` may be UNKNOWN. */
void call_sums_add(struct call_sums *sums, int32_t rank, int64_t count, int64_t bytes,
                   const struct call_times *times);
void call_sums_close(struct call_sums *sums);

struct site_cost {
    const char *name, *function, *file;
    uint32_t line;
    struct call_sums sums;
};

/* A zeroed one is empty. */
struct site_costs {
    ARRAY(struct site_cost) all; /* the costliest first */
    struct string_table paths;   /* each with its time as the value, if paths are wanted */
    bool has_paths, has_stacks;

    struct period run; /* in cropped times */
    struct left_out left_out;
    struct string_table texts;
    struct map numbers;
};

/* All members call it, once the waits are found. Member 0 gets the costs. False if any member has
 * failed. */
MUST_CHECK bool site_costs_gather(struct site_costs *costs, const struct call_log *log,
                                  const struct timelines *timelines,
                                  const struct analysis_options *options);
/* How much of this period of the trace was judged. */
int64_t site_costs_judged_ns(const struct site_costs *costs, struct period period);
void site_costs_free(struct site_costs *costs);

#endif
