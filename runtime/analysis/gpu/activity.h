/* What one rank did, as a profiler saw it, from one pass over its events. */
#ifndef RANKWEAVE_ANALYSIS_GPU_ACTIVITY_H
#define RANKWEAVE_ANALYSIS_GPU_ACTIVITY_H

#include "analysis/gpu/gpu_classes.h"
#include "analysis/gpu/profiled_part.h"
#include "analysis/timelines/timelines.h"

enum {
    CLASS_SETS = 1 << GPU_NOT_WORK /* a set has the bit 1 << class for each class that is active */
};

struct gpu_times {
    bool has_work;
    int64_t first_ns, last_ns; /* of work */
    int64_t set_ns[CLASS_SETS];
};

struct kernel_total {
    enum gpu_class class;
    int64_t count, total_ns, max_ns;
};

/* From then on, the rank is in this region, unless an operation blocks it. */
struct doing {
    int64_t from_ns;
    uint32_t region;
};

struct profiled_step {
    int64_t number;
    int64_t start_ns;          /* when the work of the step before is done, on the GPU too */
    int64_t first_correlation; /* of its launches, or UNKNOWN */
};

/* A zeroed one is empty. */
struct activity {
    struct gpu_times times;           /* these two cover the judged period */
    ARRAY(struct kernel_total) sites; /* as the process numbers them */
    int32_t rank;
    bool is_active;         /* it has work on a GPU, or operations; else the rest is empty */
    struct period captured; /* from its first event to its last */
    struct period active;   /* of the GPU; without one, the same */
    ARRAY(struct doing) doings;
    uint32_t idle_region;
    ARRAY(struct profiled_part) parts; /* by series, then by start */
    ARRAY(struct profiled_step) steps;
};

/* Whether the rank may be active. */
bool is_profiled(const struct process *process);
/* Leaves the reader rewound. Records a lack of memory in the mail. */
void activity_read(struct activity *activity, struct timelines *timelines, size_t rank_index,
                   const struct analysis_options *options);
void activity_free(struct activity *activity);

/* The time during which at least these classes were active. */
int64_t gpu_time_ns(const struct gpu_times *times, unsigned set);

#endif
