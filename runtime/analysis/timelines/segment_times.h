/* How a segment's time divides, for those who go through a timeline in either direction. */
#ifndef RANKWEAVE_ANALYSIS_TIMELINES_SEGMENT_TIMES_H
#define RANKWEAVE_ANALYSIS_TIMELINES_SEGMENT_TIMES_H

#include "analysis/timelines/regions.h"
#include "analysis/timelines/timeline.h"

/* Starts zeroed, but for the timeline, whose waits must have been found. */
struct segment_cursor {
    const struct timeline *timeline;
    size_t waits, starvations; /* how many begin by the segment that last had any */
};

struct segment_times {
    int64_t waited_ns;             /* at its start */
    int64_t busy_ns;               /* the rest */
    double starved_ns;             /* the part of that in which the thread lacked a CPU */
    const struct dependency *wait; /* or NULL */
};

/* It is not known when within a call the CPU was missing. A rank that had lost it when its partner
 * arrived gets it back within about one turn of the scheduler. */
static inline double starved_after_wait_ns(double share, int64_t length_ns, int64_t busy_ns)
{
    const double turn_ns = 4e6;

    return MIN(MIN(share * (double)length_ns, share * (double)busy_ns + turn_ns), (double)busy_ns);
}

/* NULL if the segment has none of its own. */
static inline const struct starvation *starvation_at(struct segment_cursor *cursor,
                                                     uint32_t segment)
{
    const struct starvation *all = cursor->timeline->starvations.items;

    while (cursor->starvations < cursor->timeline->starvations.count &&
           all[cursor->starvations].range.first <= segment)
        cursor->starvations++;
    while (cursor->starvations && all[cursor->starvations - 1].range.first > segment)
        cursor->starvations--;
    return cursor->starvations && all[cursor->starvations - 1].range.last >= segment
               ? &all[cursor->starvations - 1]
               : NULL;
}

static inline double starved_share_at(struct segment_cursor *cursor, uint32_t segment)
{
    const struct starvation *own = starvation_at(cursor, segment);
    const struct spread_starvation *spread = &cursor->timeline->spread_starvation;

    if (own || timeline_length_ns(cursor->timeline, segment) >= spread->limit_ns)
        return own ? own->share : 0;
    return spread->region_kinds[timeline_region(cursor->timeline, segment)] == REGION_WORK
               ? spread->work_share
               : spread->call_share;
}

ALWAYS_INLINE struct segment_times segment_times_at(struct segment_cursor *cursor, uint32_t segment)
{
    const struct timeline *timeline = cursor->timeline;
    const struct dependency *waits = timeline->dependencies.items;
    int64_t start_ns = timeline->starts.items[segment],
            length_ns = timeline_length_ns(timeline, segment);
    struct segment_times times = {.busy_ns = length_ns};

    if (timeline->waiting_segments[segment / 64] >> segment % 64 & 1) {
        while (cursor->waits < timeline->wait_count && waits[cursor->waits].segment <= segment)
            cursor->waits++;
        while (waits[cursor->waits - 1].segment > segment)
            cursor->waits--;
        times.wait = &waits[cursor->waits - 1];
        times.waited_ns =
            MAX(MIN(times.wait->arrival_ns, start_ns + length_ns), start_ns) - start_ns;
        times.busy_ns -= times.waited_ns;
    }
    if (timeline->starvations.count || timeline->spread_starvation.limit_ns)
        times.starved_ns =
            starved_after_wait_ns(starved_share_at(cursor, segment), length_ns, times.busy_ns);
    return times;
}

/* What the segment would have taken with a CPU of its own, and without waiting. */
static inline double segment_work_ns(const struct segment_times *times)
{
    return (double)times->busy_ns - times->starved_ns;
}

#endif
