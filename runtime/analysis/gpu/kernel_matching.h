/* Finds the kernels on different ranks that are one collective. A profiler does not number them, so
 * the k-th kernel of a series is paired on all ranks, where their times bear that out. */
#ifndef RANKWEAVE_ANALYSIS_GPU_KERNEL_MATCHING_H
#define RANKWEAVE_ANALYSIS_GPU_KERNEL_MATCHING_H

#include "analysis/gpu/activity.h"

enum match_outcome {
    KERNELS_MATCHED,
    KERNELS_ALONE,
    KERNELS_UNEQUAL,
    KERNELS_CONFLICTING,
    KERNELS_SCATTERED,
    MATCH_OUTCOME_COUNT
};

#define NO_COLLECTIVE UINT32_MAX

/* One rank's kernels of one series. */
struct kernel_row {
    int32_t rank;
    struct label label;
    uint32_t first_part; /* their place among the rank's parts */
    const char *name;
    struct kernel_part *parts;
    size_t count;

    /* The matching sets the rest. */
    uint64_t group_id; /* the same for rows that are paired with each other */
    uint32_t group_size;
    size_t matched;          /* how many of its first kernels are */
    size_t first_collective; /* in `collectives`, followed by the others' */
};

struct gpu_collective {
    int64_t first_start_ns, last_start_ns, end_spread_ns;
    int64_t noise_ns; /* a wait no longer than this proves nothing */
    int64_t wait_ns;  /* of all members; the engine finds that later */
    uint32_t member_count;
    int32_t last_rank;
    const char *name;
    bool is_impossible; /* a kernel ended before another began, so this is no collective */
};

/* Starts zeroed, but for the first two. */
struct kernel_matching {
    int64_t clock_error_ns;
    bool is_cut; /* all ranks were cut at one time, so some may have a kernel more than others */
    ARRAY(struct kernel_row) rows; /* all that the run has of some series; they own their parts */
    ARRAY(struct gpu_collective) collectives;
    int64_t kernels[MATCH_OUTCOME_COUNT];
};

/* Reorders the rows. False when memory runs out. */
MUST_CHECK bool kernel_matching_run(struct kernel_matching *matching);
void kernel_matching_free(struct kernel_matching *matching);

/* These two take the counts of kernels of the whole run. */
bool kernel_matches_are_chance(const int64_t kernels[MATCH_OUTCOME_COUNT], int64_t clock_error_ns);
/* Why most of the unmatched ones are; NULL if there are none. */
const char *kernel_mismatch_reason(const int64_t kernels[MATCH_OUTCOME_COUNT]);

#endif
