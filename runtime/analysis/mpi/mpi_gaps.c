#include "analysis/mpi/mpi_gaps.h"

#include <string.h>

static bool are_in_one_function(const struct site *a, const struct site *b)
{
    return a && b && *a->function && (a == b || strcmp(a->function, b->function) == 0);
}

bool mpi_gaps_pass_local_call(struct thread_gaps *gaps, const struct site *site, uint32_t segment)
{
    struct local_gaps *last =
        gaps->among_locals.count ? &gaps->among_locals.items[gaps->among_locals.count - 1] : NULL;
    struct local_gaps passed = {{gaps->local_segment, segment}, site};
    /* To get to an earlier line, the function has most likely been left and called again. */
    bool is_within = are_in_one_function(gaps->local, site) && site->line >= gaps->local->line;

    gaps->local = site;
    gaps->local_segment = segment;
    if (is_within && gaps->among_locals.count && last->range.last == passed.range.first) {
        last->range.last = segment;
        return true;
    }
    return !is_within || ARRAY_PUSH(gaps->among_locals, passed);
}

static void name_among_locals(struct timelines *timelines, struct timeline *timeline,
                              const struct local_gaps *among, struct gap gap)
{
    uint32_t region = 0;

    if (are_in_one_function(gap.among, gap.before) || are_in_one_function(gap.among, gap.after))
        return;
    for (uint32_t i = among->range.first; i < among->range.last; i++)
        if (timeline->regions.items[i] == UNNAMED_GAP)
            timeline->regions.items[i] = region = region ?: timelines_region_of_gap(timelines, gap);
}

static bool are_alike(int64_t a_ns, int64_t b_ns)
{
    return a_ns / 3 <= b_ns && b_ns / 3 <= a_ns;
}

/* A loop's first round follows another call than the later ones do, but it is the same work unless
 * its length is quite another. A timeline's first segment has no length yet. */
static void join_first_round(struct timeline *timeline, struct site_gaps *gaps, uint32_t segment)
{
    const uint32_t *firsts = gaps->first_segments;
    uint32_t *regions = timeline->regions.items;

    gaps->timeline = gaps->timeline ?: timeline;
    if (gaps->timeline != timeline)
        return;
    if (gaps->count < COUNT_OF(gaps->first_segments))
        gaps->first_segments[gaps->count] = segment;
    else if (firsts[0] && regions[firsts[1]] == gaps->recent.region &&
             are_alike(timeline_length_ns(timeline, firsts[0]),
                       timeline_length_ns(timeline, firsts[1])))
        regions[firsts[0]] = gaps->recent.region;
    gaps->count++;
}

void mpi_gaps_name(struct timelines *timelines, struct timeline *timeline, struct thread_gaps *gaps,
                   const struct site *site, struct site_gaps *site_gaps, uint32_t segment)
{
    bool follows_gap = segment && timeline->regions.items[segment - 1] == UNNAMED_GAP;

    for (size_t i = 0; i < gaps->among_locals.count; i++)
        name_among_locals(timelines, timeline, &gaps->among_locals.items[i],
                          (struct gap){gaps->call, site, gaps->among_locals.items[i].call});
    timelines_name_gaps(timelines, timeline, gaps->named, gaps->call, site, &site_gaps->recent);
    if (UNLIKELY(site_gaps->count <= COUNT_OF(site_gaps->first_segments)) && follows_gap && site &&
        *site->function)
        join_first_round(timeline, site_gaps, segment - 1);
    gaps->named = segment;
    gaps->call = site;
    gaps->local = NULL;
    gaps->among_locals.count = 0;
}
