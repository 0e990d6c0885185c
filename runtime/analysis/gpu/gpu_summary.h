/* How the GPUs spent their time, whichever front end the verdict is on. */
#ifndef RANKWEAVE_ANALYSIS_GPU_GPU_SUMMARY_H
#define RANKWEAVE_ANALYSIS_GPU_GPU_SUMMARY_H

#include "analysis/gpu/gpu_kernels.h"
#include "analysis/timelines/blame.h"

struct named_kernel {
    const char *name;
    struct kernel_total total;
};

/* A zeroed one is empty. */
struct gpu_summary {
    struct gpu_times *ranks; /* by rank index; NULL if no GPU has work */
    ARRAY(struct named_kernel) kernels;
    ARRAY(struct gpu_collective) collectives; /* these two in no order */
    int64_t unmatched_kernels;
    const char *unmatched_reason; /* NULL if there are none */
    struct string_table names;
};

/* All members call it. Member 0 gets the summary. False if any
 * member has failed. */
MUST_CHECK bool gpu_summary_gather(struct gpu_summary *summary, struct gpu_kernels *kernels,
                                   const struct blame *blame);
void gpu_summary_free(struct gpu_summary *summary);

#endif
