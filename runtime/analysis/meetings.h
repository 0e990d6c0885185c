/* Finds the kernels on different ranks that are one collective, and who waited in it. */
#ifndef RANKWEAVE_ANALYSIS_MEETINGS_H
#define RANKWEAVE_ANALYSIS_MEETINGS_H

#include "analysis/activity.h"
#include "analysis/run.h"

struct meeting {
    int64_t first_start_ns, last_start_ns, end_spread_ns;
    int64_t wait_ns;  /* of all members; 0 if nobody was provably late */
    uint64_t members; /* a hash of their indices */
    uint32_t member_count;
    uint32_t first, last; /* rank indices */
    uint32_t site;        /* on the last */
};

struct gpu_wait {
    int64_t from_ns, to_ns;
    size_t meeting;
};

/* In order, and none overlaps another. */
typedef ARRAY(struct gpu_wait) gpu_waits;

/* A zeroed one is empty. */
struct meetings {
    ARRAY(struct meeting) all;
    gpu_waits *waits; /* by rank index */
    size_t rank_count;
    uint64_t unmatched_kernels;
    const char *objection; /* why most of those are unmatched; NULL if there are none */
};

/* `activities` is by rank index. False when memory runs out. */
bool meetings_find(struct meetings *meetings, const struct run *run,
                   const struct activity *activities);
void meetings_free(struct meetings *meetings);

#endif
