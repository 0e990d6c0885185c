#include "analysis/comparison/region_times.h"

#include "analysis/timelines/segment_times.h"

bool region_times_take(struct region_times *times, const struct timelines *timelines,
                       const struct timeline *timeline)
{
    struct segment_cursor cursor = {timeline, 0, 0};
    uint32_t call = 0;

    if (!ARRAY_EXTEND(times->numbers, timelines->regions.kinds.count))
        return false;
    while (times->all.count)
        times->numbers.items[times->all.items[--times->all.count].region] = 0;
    for (uint32_t i = 0; i < timeline_last_segment(timeline); i++) {
        uint32_t region = timeline_region(timeline, i), *number = &times->numbers.items[region];

        if (!region_is_own_doing(timelines->regions.kinds.items[region])) {
            call = i;
            continue;
        }
        struct segment_times segment = segment_times_at(&cursor, i);
        double work_ns = segment_work_ns(&segment);

        if (!segment.busy_ns)
            continue;
        if (!*number &&
            !ARRAY_PUSH(times->all,
                        (struct region_time){region, .period.from_ns = timeline->starts.items[i]}))
            return false;
        *number = *number ?: (uint32_t)times->all.count;
        struct region_time *time = &times->all.items[*number - 1];

        time->rounds += !time->count++ || time->last_call != call;
        time->last_call = call;
        time->work_ns += work_ns;
        time->squares += work_ns * work_ns;
        time->period.to_ns = timeline->starts.items[i + 1];
    }
    return true;
}

void region_times_free(struct region_times *times)
{
    ARRAY_FREE(times->all);
    ARRAY_FREE(times->numbers);
}
