#include "analysis/comparison/trimming.h"

#include <string.h>

/* A smaller share of a region is within the noise. */
#define NOTABLE_EXCESS 0.03

_Static_assert(sizeof(struct region_excess) == sizeof(uint64_t), "a map holds it");

bool trimming_note_excess(struct rank_stretches *rank, uint32_t region, struct region_excess excess)
{
    uint64_t *value = map_insert(&rank->region_excesses, region);

    if (value)
        memcpy(value, &excess, sizeof excess);
    return value;
}

struct region_excess trimming_excess_in(const struct rank_stretches *rank, uint32_t region)
{
    const uint64_t *value = map_find(&rank->region_excesses, region);
    struct region_excess excess = {0, 0};

    if (value)
        memcpy(&excess, value, sizeof excess);
    return excess;
}

static void add_to_tiers(double tiers_ns[TRIM_TIERS], struct region_excess excess, double work_ns)
{
    double overshoot_ns = MAX(work_ns - excess.usual_ns, 0);

    tiers_ns[0] += overshoot_ns;
    tiers_ns[excess.share > NOTABLE_EXCESS ? 1 : 2] += work_ns - overshoot_ns;
}

struct trim trim_of_stretch(const struct timelines *timelines, const struct rank_stretches *rank,
                            struct segment_cursor *cursor, size_t stretch)
{
    const struct timeline *timeline = rank->timeline;
    uint32_t end = stretch_first_segment(timeline, stretch + 1);
    double tiers_ns[TRIM_TIERS] = {0};
    struct trim trim = {0};

    for (uint32_t i = stretch_first_segment(timeline, stretch); i < end; i++) {
        uint32_t region = timeline_region(timeline, i);

        if (!region_is_own_doing(timelines->regions.kinds.items[region]))
            continue;
        struct segment_times times = segment_times_at(cursor, i);

        add_to_tiers(tiers_ns, trimming_excess_in(rank, region), segment_work_ns(&times));
    }
    double left_ns = rank->standings[stretch].lead * (tiers_ns[0] + tiers_ns[1] + tiers_ns[2]);

    for (int tier = 0; tier < TRIM_TIERS && left_ns > 0; tier++) {
        trim.shares[tier] = left_ns < tiers_ns[tier] ? left_ns / tiers_ns[tier] : 1;
        left_ns -= tiers_ns[tier];
    }
    return trim;
}

double trim_of_segment_ns(const struct trim *trim, const struct rank_stretches *rank,
                          uint32_t region, double work_ns)
{
    double tiers_ns[TRIM_TIERS] = {0};

    add_to_tiers(tiers_ns, trimming_excess_in(rank, region), work_ns);
    return trim->shares[0] * tiers_ns[0] + trim->shares[1] * tiers_ns[1] +
           trim->shares[2] * tiers_ns[2];
}
