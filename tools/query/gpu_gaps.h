/* Why a stream, or a whole GPU, was idle before each piece of its work, and how much was queued. */
#ifndef RANKWEAVE_QUERY_GPU_GAPS_H
#define RANKWEAVE_QUERY_GPU_GAPS_H

#include "query/launches.h"

#define IDLE_COLUMNS "idle_ns cpu_wait_ns stream_wait_ns between_kernels_ns other_idle_ns"

enum idle_reason {
    IDLE_FOR_CPU,
    IDLE_FOR_STREAM,
    IDLE_BETWEEN_KERNELS,
    IDLE_OTHERWISE,
    IDLE_REASON_COUNT
};

enum lane_kind {
    LANE_IS_STREAM,
    LANE_IS_DEVICE
};

struct gpu_gap {
    int64_t idle_ns[IDLE_REASON_COUNT];
    int64_t busy_ns; /* the part of the work that no earlier work of its lane covers */
    int64_t launch_delay_ns, queue_depth; /* UNKNOWN without a launch */
};

/* One for each of the linked works. The caller frees them. NULL when memory runs out. */
MUST_CHECK struct gpu_gap *gpu_gaps_find(const struct launches *launches, enum lane_kind kind);

#endif
