/* Finds out for how long an operation held its own rank up. One that runs beside the rank's work
 * costs nothing, however long it waits. */
#ifndef RANKWEAVE_ANALYSIS_GPU_BLOCKING_H
#define RANKWEAVE_ANALYSIS_GPU_BLOCKING_H

#include "analysis/gpu/profiled_part.h"
#include "base/array.h"
#include "base/compiler.h"

typedef ARRAY(struct period) period_list;

struct gpu_work {
    struct period period;
    int64_t correlation; /* rises with each launch; or UNKNOWN */
    uint32_t stream;
};

/* What a rank did besides. A zeroed one is empty. */
struct surroundings {
    ARRAY(struct gpu_work) work; /* in any order; the others are in order */
    ARRAY(int64_t) gpu_starts;   /* of work and communication */
    ARRAY(int64_t) cpu_moments;  /* the slices' ends and begins on threads that start operations */
    period_list runtime_calls;   /* by end; in a long one, the CPU waits for the GPU */
    period_list cpu_work;        /* in any annotation or operator */
};

/* Sets each part's `blocked`. Leaves only the work of the main streams, in order of time. False
 * when memory runs out. */
MUST_CHECK bool blocking_find(struct profiled_part *parts, size_t count,
                              struct surroundings *surroundings, size_t stream_count);
void surroundings_free(struct surroundings *surroundings);

#endif
