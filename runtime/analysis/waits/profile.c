#include "analysis/waits/profile.h"

enum {
    LOOK_BACK_LIMIT = 64 /* waits */
};

int64_t history_last_meeting_ns(const struct timelines *timelines, const struct history *history,
                                uint32_t other, uint64_t group_id, int64_t not_before_ns)
{
    for (size_t i = history->wait_count, looked = 1; i--; looked++) {
        const struct dependency *wait = &history->timeline->dependencies.items[i];
        const struct series *series = &timelines->series.items[wait->series];
        int64_t end_ns = wait_end_ns(history->timeline, wait);

        if (end_ns <= not_before_ns)
            break;
        if (wait->cause == other || looked == LOOK_BACK_LIMIT ||
            (wait->synchronises && (series->has_all_ranks || series->group_id == group_id)))
            return end_ns;
    }
    return not_before_ns;
}

bool profile_start(struct profile *profile, const struct timelines *timelines)
{
    size_t count = timelines->regions.shared_count + 1;

    *profile = (struct profile){calloc(count, sizeof(int64_t)), calloc(count, sizeof(uint32_t)), 0};
    return profile->work_ns && profile->regions;
}

int64_t profile_take(struct profile *profile, const struct timelines *timelines,
                     const struct history *history, int64_t from_ns)
{
    struct timeline *timeline = history->timeline;
    const uint32_t *shared_numbers = timelines->regions.shared_numbers;
    uint32_t *regions = profile->regions;
    size_t waits = history->wait_count, count = profile->region_count;
    int64_t *work_ns = profile->work_ns, waited_ns = 0;

    while (count)
        work_ns[regions[--count]] = 0;
    for (int64_t to_ns = history->to_ns; to_ns > from_ns;) {
        const struct dependency *wait = waits ? &timeline->dependencies.items[--waits] : NULL;
        int64_t working_ns = wait ? MAX(wait_end_ns(timeline, wait), from_ns) : from_ns;

        FOR_EACH_PIECE (piece, timeline, working_ns, to_ns) {
            uint32_t region = shared_numbers[piece.region];

            regions[count] = region;
            count += !work_ns[region];
            work_ns[region] += piece.to_ns - piece.from_ns;
        }
        if (wait && working_ns > from_ns)
            timeline->segment_hint = wait->segment;
        to_ns = wait ? MAX(wait_begin_ns(timeline, wait), from_ns) : from_ns;
        waited_ns += working_ns - to_ns;
    }
    profile->region_count = count;
    return waited_ns;
}

void profile_free(struct profile *profile)
{
    free(profile->work_ns);
    free(profile->regions);
}
