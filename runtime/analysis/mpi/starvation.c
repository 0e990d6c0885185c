#include "analysis/mpi/starvation.h"

#include "analysis/timelines/segment_times.h"

enum {
    /* The recorder looks at every interval that is longer than this. */
    LONGEST_UNWATCHED_NS = 1000000,
    /* A total that is less than this part of the run changes no verdict. */
    NEGLIGIBLE_PART = 100
};

/* Calls get as much as they can hold, since a rank yields its CPU there. That also blames the least
 * on the lack of a core, because a rank that is waiting loses nothing by it. */
static void spread(const struct timelines *timelines, struct timeline *timeline, double left_ns,
                   int64_t limit_ns)
{
    struct segment_cursor cursor = {timeline, 0, 0};
    double calls_ns = 0, work_ns = 0;

    for (uint32_t i = 0; i < timeline->regions.count; i++) {
        const struct starvation *own = starvation_at(&cursor, i);
        int64_t length_ns = timeline_length_ns(timeline, i);

        if (own)
            left_ns -= own->share * (double)length_ns;
        else if (length_ns < limit_ns && i < timeline_last_segment(timeline))
            *(timelines_kind_of(timelines, timeline, i) == REGION_WORK ? &work_ns : &calls_ns) +=
                (double)length_ns;
    }
    if (left_ns * NEGLIGIBLE_PART > (double)(timelines->end_ns - timelines->start_ns))
        timeline->spread_starvation =
            (struct spread_starvation){(float)MIN(left_ns / MAX(calls_ns, 1), 1),
                                       (float)MIN(MAX(left_ns - calls_ns, 0) / MAX(work_ns, 1), 1),
                                       limit_ns, timelines->regions.kinds.items};
}

void starvation_spread(struct timelines *timelines)
{
    /* The total is of the whole run, and of the thread that started MPI. */
    for (size_t i = 0; !timelines->is_piece && timelines->until_ns == INT64_MAX &&
                       i < timelines->run->ranks.count;
         i++) {
        const struct details *facts = details_in(&timelines->run->ranks.items[i].process->facts);
        int64_t preempted_ns = details_integer(facts, "preempted_ns", 0);

        if (timelines->ranks[i].all.count == 1 && preempted_ns > 0 &&
            preempted_ns < timelines->end_ns - timelines->start_ns)
            spread(timelines, timelines->ranks[i].all.items, (double)preempted_ns,
                   details_integer(facts, TIMES_OFF_CPU_FACT, 0) ? LONGEST_UNWATCHED_NS
                                                                 : INT64_MAX);
    }
}
