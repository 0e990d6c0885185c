#include "analysis/timelines.h"

#include "base/binary_search.h"
#include "base/notice.h"
#include "trace/team/parallel.h"

static bool starts_by(const void *starts, size_t index, int64_t time_ns)
{
    return ((const int64_t *)starts)[index] <= time_ns;
}

uint32_t lane_segment_at(const struct lane *lane, int64_t time_ns, uint32_t hint)
{
    size_t count = lane->regions.count;
    size_t started =
        gallop(lane->starts.items, count, MIN((size_t)hint + 1, count), time_ns, starts_by);

    return (uint32_t)(started - (started > 0));
}

static bool read_rank(void *timelines, size_t index, size_t worker)
{
    (void)worker;
    return timelines_read_rank(timelines, index);
}

/* From when all ranks are under way until the last is done. Only ranks with MPI count, if any. */
static void find_extent(struct timelines *timelines)
{
    int64_t earliest_ns = INT64_MAX;

    timelines->start_ns = timelines->end_ns = INT64_MIN;
    for (size_t i = 0; i < timelines->run->ranks.count; i++) {
        const struct rank_timeline *rank = &timelines->ranks[i];

        if (rank->start_ns > rank->end_ns || (timelines->lanes.count && !rank->lanes.count))
            continue;
        earliest_ns = MIN(earliest_ns, rank->start_ns);
        timelines->start_ns = MAX(timelines->start_ns, rank->start_ns);
        if (rank->end_ns > timelines->end_ns) {
            timelines->end_ns = rank->end_ns;
            timelines->last_lane = (uint32_t)rank->first_lane;
        }
    }
    if (earliest_ns == INT64_MAX)
        timelines->start_ns = timelines->end_ns = 0;
    else if (!timelines->lanes.count)
        timelines->start_ns = earliest_ns;
}

/* All ranks wait for the last, whether in MPI_Finalize or by holding the allocation. */
static bool fit_to_extent(struct timelines *timelines, struct lane *lane)
{
    const struct lane *last = timelines->lanes.items[timelines->last_lane];
    struct wait at_end = {.segment = (lane->regions.count - 1) % SEGMENT_LIMIT,
                          .state = WAIT_AT_END,
                          .cause_lane = timelines->last_lane,
                          .cause_segment = (uint32_t)last->regions.count - 1};

    for (size_t i = 0; i < lane->regions.count && lane->starts.items[i] < timelines->start_ns; i++)
        lane->starts.items[i] = timelines->start_ns;
    lane->starts.items[lane->regions.count] = timelines->end_ns;
    return !lane_speaks_for_its_rank(timelines, lane) || ARRAY_PUSH(lane->waits, at_end);
}

static bool list_lanes(struct timelines *timelines)
{
    for (size_t i = 0; i < timelines->run->ranks.count; i++) {
        struct rank_timeline *rank = &timelines->ranks[i];

        rank->first_lane = timelines->lanes.count;
        for (size_t lane = 0; lane < rank->lanes.count; lane++)
            if (!ARRAY_PUSH(timelines->lanes, &rank->lanes.items[lane]))
                return false;
    }
    find_extent(timelines);
    for (size_t i = 0; i < timelines->lanes.count; i++)
        if (!fit_to_extent(timelines, timelines->lanes.items[i]))
            return false;
    return true;
}

static bool can_be_added_up(const struct timelines *timelines)
{
    bool fits =
        timelines->end_ns - timelines->start_ns <= INT64_MAX / (int64_t)timelines->run->ranks.count;

    if (!fits)
        notice("the ranks' times add up to over 292 years; cut a piece with 'rankweave merge "
               "--from TIME --to TIME'");
    return fits;
}

bool timelines_load(struct timelines *timelines, const struct run *run)
{
    return timelines_load_by(timelines, run, read_rank, timelines);
}

bool timelines_load_by(struct timelines *timelines, const struct run *run,
                       bool (*read)(void *context, size_t index, size_t worker), void *context)
{
    *timelines = (struct timelines){.run = run,
                                    .until_ns = run_losses(run).first_stop_ns ?: INT64_MAX,
                                    .regions.mutex = PTHREAD_MUTEX_INITIALIZER,
                                    .ranks = calloc(run->ranks.count, sizeof *timelines->ranks)};
    for (size_t i = 0; i < run->ranks.count; i++)
        timelines->last_event_ns =
            MAX(timelines->last_event_ns, run->ranks.items[i].process->end_ns);
    timelines->last_event_ns = MIN(timelines->last_event_ns, timelines->until_ns);
    if (timelines->ranks && ARRAY_PUSH(timelines->comm_has_all_ranks, false) &&
        for_each_in_parallel(run->ranks.count, read, context) && list_lanes(timelines))
        return can_be_added_up(timelines);
    notice("the run is too large for the memory, or a thread has over %d million slices; cut a "
           "piece with 'rankweave merge --from TIME --to TIME'",
           SEGMENT_LIMIT / 2000000);
    return false;
}

int64_t timelines_unjudged_ns(const struct timelines *timelines)
{
    int64_t unjudged_ns = 0;
    bool is_cut = false;

    for (size_t i = 0; i < timelines->run->ranks.count; i++) {
        const struct rank_outcome *outcome = &timelines->run->ranks.items[i].process->outcome;

        is_cut |= timelines->ranks[i].lanes.count && !timelines->ranks[i].reaches_finalize;
        if (outcome->stopped_ns > 0)
            unjudged_ns = MAX(unjudged_ns, outcome->unrecorded_ns);
    }
    return is_cut ? unjudged_ns : 0;
}

void timelines_free(struct timelines *timelines)
{
    for (size_t i = 0; timelines->ranks && i < timelines->run->ranks.count; i++) {
        struct rank_timeline *rank = &timelines->ranks[i];

        for (struct lane *lane = rank->lanes.items; rank->lanes.count;
             lane++, rank->lanes.count--) {
            ARRAY_FREE(lane->starts);
            ARRAY_FREE(lane->regions);
            ARRAY_FREE(lane->waits);
        }
        ARRAY_FREE(rank->lanes);
        traffic_free(&rank->traffic);
        ARRAY_FREE(rank->steps.durations_ns);
    }
    free(timelines->ranks);
    ARRAY_FREE(timelines->lanes);
    ARRAY_FREE(timelines->comm_has_all_ranks);
    map_free(&timelines->comm_numbers);
    regions_free(&timelines->regions);
}
