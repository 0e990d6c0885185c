/* Finds the parts on different ranks that are one operation, and says what each depends on. A
 * profiler mostly does not number them, so they are paired in order, as far as their times bear
 * that out. */
#ifndef RANKWEAVE_ANALYSIS_GPU_KERNEL_MATCHING_H
#define RANKWEAVE_ANALYSIS_GPU_KERNEL_MATCHING_H

#include "analysis/gpu/part_rows.h"

enum match_outcome {
    KERNELS_MATCHED,
    KERNELS_ALONE,
    KERNELS_UNEQUAL,
    KERNELS_CONFLICTING,
    KERNELS_SCATTERED,
    KERNELS_WITHOUT_PEER,
    MATCH_OUTCOME_COUNT
};

struct gpu_collective {
    int64_t first_start_ns, last_start_ns, end_spread_ns;
    int64_t wait_ns; /* of all members */
    uint32_t member_count;
    int32_t last_rank;
    const char *name;
};

/* Starts zeroed, but for the first two. */
struct kernel_matching {
    int64_t clock_error_ns;
    struct period judged;
    row_list rows; /* all that the run has of some series; they own their parts */
    ARRAY(struct gpu_collective) collectives;
    int64_t kernels[MATCH_OUTCOME_COUNT];
};

/* Sets the match of every part, and reorders the rows. False when memory runs out. */
MUST_CHECK bool kernel_matching_run(struct kernel_matching *matching);
void kernel_matching_free(struct kernel_matching *matching);

/* These two take the counts of kernels of the whole run. */
bool kernel_matches_are_chance(const int64_t kernels[MATCH_OUTCOME_COUNT], int64_t clock_error_ns);
/* Why most of the unmatched ones are; NULL if there are none. */
const char *kernel_mismatch_reason(const int64_t kernels[MATCH_OUTCOME_COUNT]);

#endif
