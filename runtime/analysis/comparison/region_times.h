/* Sums up a timeline's own work by region. */
#ifndef RANKWEAVE_ANALYSIS_COMPARISON_REGION_TIMES_H
#define RANKWEAVE_ANALYSIS_COMPARISON_REGION_TIMES_H

#include "analysis/timelines/timelines.h"

struct region_time {
    uint32_t region;
    uint32_t count;     /* of segments */
    uint32_t rounds;    /* likewise, but those between the same two calls that can wait are one */
    uint32_t last_call; /* the segment of the call before its last round */
    double work_ns, squares;
    struct period period; /* from the first to the last, in cropped times */
};

/* A zeroed one is empty, and its memory can be used for one timeline after another. */
struct region_times {
    ARRAY(struct region_time) all; /* in the order in which they first appear */
    ARRAY(uint32_t) numbers;       /* by region: its place in `all`, from 1, or 0 */
};

/* Needs the waits to have been found. False when memory runs out. */
MUST_CHECK bool region_times_take(struct region_times *times, const struct timelines *timelines,
                                  const struct timeline *timeline);
void region_times_free(struct region_times *times);

#endif
