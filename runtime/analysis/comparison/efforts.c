#include "analysis/comparison/efforts.h"

#include <math.h>

enum {
    /* A worker asks for a task, gets it, works, and asks again. */
    LEAST_FARM_CALLS = 4
};

static uint32_t heaviest_region(const struct timelines *timelines, const struct timeline *timeline,
                                struct segment_range range, double *by_region_ns)
{
    uint32_t heaviest = NO_REGION;
    double most_ns = 0;

    for (uint32_t i = range.first; i <= range.last; i++) {
        uint32_t region = timeline_region(timeline, i);

        if (region_is_own_doing(timelines->regions.kinds.items[region]) &&
            (by_region_ns[region] += (double)timeline_length_ns(timeline, i)) > most_ns)
            most_ns = by_region_ns[heaviest = region];
    }
    for (uint32_t i = range.first; i <= range.last; i++)
        by_region_ns[timeline_region(timeline, i)] = 0;
    return heaviest;
}

static void measure_tasks(const struct timelines *timelines, struct segment_cursor *cursor,
                          struct segment_range range, uint32_t region, struct effort *effort)
{
    double task_ns = 0, all_ns = 0, squares = 0;
    bool is_task = false;

    for (uint32_t i = range.first; i <= range.last; i++) {
        bool is_own = region_is_own_doing(timelines_kind_of(timelines, cursor->timeline, i));

        if (is_own) {
            struct segment_times times = segment_times_at(cursor, i);

            task_ns += segment_work_ns(&times);
            is_task |= times.busy_ns && timeline_region(cursor->timeline, i) == region;
        }
        if (is_own && i < range.last)
            continue;
        if (is_task) {
            effort->tasks++;
            effort->longest_task_ns = MAX(effort->longest_task_ns, (float)task_ns);
            all_ns += task_ns;
            squares += task_ns * task_ns;
        }
        task_ns = 0;
        is_task = false;
    }
    double mean_ns = all_ns / MAX(effort->tasks, 1);

    effort->region = timelines->regions.shared_numbers[region];
    effort->task_ns = (float)mean_ns;
    effort->task_spread_ns =
        (float)sqrt(MAX(squares / MAX(effort->tasks, 1) - mean_ns * mean_ns, 0));
}

static int32_t partner_in(const struct timelines *timelines, struct segment_cursor *cursor,
                          struct segment_range range)
{
    int32_t partner = NO_PARTNER;

    for (uint32_t i = range.first; i <= range.last; i++) {
        const struct dependency *wait = segment_times_at(cursor, i).wait;

        if (wait && wait->state == WAIT_LATE_SENDER) {
            int32_t sender = timelines_rank_of(timelines, wait->cause);

            partner = partner == NO_PARTNER || partner == sender ? sender : MANY_PARTNERS;
        }
    }
    return partner;
}

void effort_measure(struct effort *effort, const struct timelines *timelines,
                    struct segment_cursor *cursor, size_t stretch, double *by_region_ns)
{
    const struct timeline *timeline = cursor->timeline;
    uint32_t first = stretch_first_segment(timeline, stretch);
    uint32_t end = stretch_first_segment(timeline, stretch + 1), calls = 0;
    double work_ns = 0, starved_ns = 0;
    bool has_atomics = false;

    for (uint32_t i = first; i < end; i++) {
        enum region_kind kind = timelines_kind_of(timelines, timeline, i);

        if (region_is_own_doing(kind)) {
            struct segment_times times = segment_times_at(cursor, i);

            work_ns += segment_work_ns(&times);
            starved_ns += times.starved_ns;
            continue;
        }
        calls++;
        has_atomics |= kind == REGION_ATOMIC;
    }
    effort->work_ns = (float)work_ns;
    effort->starved_ns = (float)starved_ns;
    effort->has_atomics = has_atomics;
    if (calls >= LEAST_FARM_CALLS && work_ns > 0) {
        struct segment_range range = {first, end - 1};

        effort->partner = partner_in(timelines, cursor, range);
        measure_tasks(timelines, cursor, range,
                      heaviest_region(timelines, timeline, range, by_region_ns), effort);
    }
}
