/* The front end for a GPU profiler's kernels. Each rank has one timeline, for its GPUs. Its
 * segments are its kernels, and where the GPU is idle, what the host does. */
#ifndef RANKWEAVE_ANALYSIS_GPU_GPU_KERNELS_H
#define RANKWEAVE_ANALYSIS_GPU_GPU_KERNELS_H

#include "analysis/gpu/kernel_matching.h"

/* One member's share. A zeroed one is empty. */
struct gpu_kernels {
    struct timelines *timelines;
    struct activity *activities;     /* by this member's ranks */
    struct kernel_matching matching; /* of the series whose home this member is */
    struct string_table names;       /* of those series */
    struct map addresses;            /* of the collectives of its own kernels */

    /* The same on all members */
    int64_t rank_count;
    int64_t matched_collectives, unmatched_kernels;
    const char *unmatched_reason; /* NULL if there are none */
};

/* All members call these two, and they are false if any member has failed. */

/* The timelines have been started. */
MUST_CHECK bool gpu_kernels_read(struct gpu_kernels *kernels, struct timelines *timelines,
                                 const struct analysis_options *options);
/* Once the waits are found, gives each of the matching's collectives its `wait_ns`. */
MUST_CHECK bool gpu_kernels_add_up_waits(struct gpu_kernels *kernels);

void gpu_kernels_free(struct gpu_kernels *kernels);

#endif
