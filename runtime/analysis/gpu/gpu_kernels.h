/* The front end for a profiler's traces. Each rank has one timeline. Its segments are its kernels,
 * the operations that block it, and where the GPU is idle or there is none, what the CPU does. */
#ifndef RANKWEAVE_ANALYSIS_GPU_GPU_KERNELS_H
#define RANKWEAVE_ANALYSIS_GPU_GPU_KERNELS_H

#include "analysis/gpu/activity.h"
#include "analysis/gpu/kernel_matching.h"

/* One member's share. A zeroed one is empty. */
struct gpu_kernels {
    struct timelines *timelines;
    struct activity *activities;     /* by this member's ranks */
    struct kernel_matching matching; /* of the series whose home this member is */
    struct string_table names;       /* of those series */

    /* The same on all members */
    int64_t rank_count, ranks_with_gpu;
    int64_t matched_kernels, inferred_kernels, unmatched_kernels;
    const char *unmatched_reason; /* NULL if there are none */
};

/* All members call it, with timelines that have been started. False if any member has failed. */
MUST_CHECK bool gpu_kernels_read(struct gpu_kernels *kernels, struct timelines *timelines,
                                 const struct analysis_options *options);
void gpu_kernels_free(struct gpu_kernels *kernels);

#endif
