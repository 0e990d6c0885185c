/* What a timeline did since it last met another, which is how the delay tracer compares two. */
#ifndef RANKWEAVE_ANALYSIS_WAITS_PROFILE_H
#define RANKWEAVE_ANALYSIS_WAITS_PROFILE_H

#include "analysis/timelines/timelines.h"

/* A timeline up to some moment. */
struct history {
    struct timeline *timeline;
    int64_t to_ns;
    size_t wait_count; /* of the waits that were over by then */
};

/* The time worked in each region, by shared number. */
struct profile {
    int64_t *work_ns;
    uint32_t *regions; /* those with any work */
    size_t region_count;
};

/* When the history last waited for the timeline `other`, or synchronised with it: in a collective
 * of all ranks, or of the group `group_id` unless that is 0. No earlier than `not_before_ns`. */
int64_t history_last_meeting_ns(const struct timelines *timelines, const struct history *history,
                                uint32_t other, uint64_t group_id, int64_t not_before_ns);

/* False when memory runs out. */
MUST_CHECK bool profile_start(struct profile *profile, const struct timelines *timelines);
/* Replaces the profile by that of the history from `from_ns` on. Returns how long it waited. */
int64_t profile_take(struct profile *profile, const struct timelines *timelines,
                     const struct history *history, int64_t from_ns);
void profile_free(struct profile *profile);

#endif
