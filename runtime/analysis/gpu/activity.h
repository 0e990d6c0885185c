/* What one rank's GPU did, from one pass over its events. */
#ifndef RANKWEAVE_ANALYSIS_GPU_ACTIVITY_H
#define RANKWEAVE_ANALYSIS_GPU_ACTIVITY_H

#include "analysis/gpu/gpu_classes.h"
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

/* A communication kernel that may be this rank's part in a collective. */
struct kernel_part {
    uint64_t series; /* as in analysis/gpu/collectives.h */
    int64_t start_ns, end_ns;
    uint32_t site, segment;
    bool is_known_collective, has_named_group;
};

/* A zeroed one is empty. */
struct activity {
    struct gpu_times times;           /* these two cover the judged period */
    ARRAY(struct kernel_total) sites; /* as the process numbers them */
    ARRAY(struct kernel_part) parts;  /* by series, then by start */
};

/* Of two durations, which a damaged trace can make as long as it likes. */
static inline int64_t saturated_sum(int64_t a, int64_t b)
{
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

/* If the rank's GPU has work, it also gives the rank a timeline, which has no dependencies yet.
 * Leaves the reader rewound. Records a lack of memory in the mail. */
void activity_read(struct activity *activity, struct timelines *timelines, size_t rank_index,
                   const struct analysis_options *options);
void activity_free(struct activity *activity);

/* The time during which at least these classes were active. */
int64_t gpu_time_ns(const struct gpu_times *times, unsigned set);

#endif
