#include "analysis/evidence.h"

static void add_up_lane(struct evidence *evidence, const struct timelines *timelines,
                        const struct lane *lane, struct blame *blame)
{
    struct rank_account *account = &blame->ranks[lane->rank_index];
    const struct wait *wait = lane->waits.items, *waits_end = wait + lane->waits.count;

    for (uint32_t segment = 0; segment < lane->regions.count; segment++) {
        int64_t begin_ns = lane->starts.items[segment], working_ns = begin_ns;
        int64_t end_ns = lane->starts.items[segment + 1];

        if (wait < waits_end && wait->segment == segment) {
            working_ns = wait_end_ns(timelines, lane, wait);
            if (wait_is_proven(timelines, working_ns - begin_ns)) {
                blame_add_wait(blame, lane->rank_index, begin_ns, working_ns);
                evidence->states[wait->state].count++;
                evidence->states[wait->state].wait_ns += working_ns - begin_ns;
                begin_ns = working_ns;
            }
            evidence->unproven_ns += working_ns - begin_ns;
            wait++;
        }
        *(lane_kind_of(timelines, lane, segment) ? &account->transfer_ns : &account->compute_ns) +=
            end_ns - begin_ns;
        evidence->regions[lane->regions.items[segment]].work_ns += end_ns - working_ns;
    }
}

/* Where the walk last was on a lane. It only goes back in time. */
struct place {
    uint32_t segment;
    size_t waits;
};

/* Walks back from the end, and at the end of each wait goes over to the lane that was awaited. */
static void walk_critical_path(struct evidence *evidence, const struct timelines *timelines,
                               struct place *places)
{
    uint32_t index = timelines->last_lane;
    size_t jumps_in_no_time = 0;

    for (size_t i = 0; i < timelines->lanes.count; i++) {
        const struct lane *lane = timelines->lanes.items[i];
        places[i] = (struct place){(uint32_t)lane->regions.count, lane->waits.count};
    }
    for (int64_t time_ns = timelines->end_ns; time_ns > timelines->start_ns;) {
        const struct lane *lane = timelines->lanes.items[index];
        struct place *place = &places[index];

        place->segment = lane_segment_at(lane, time_ns - 1, place->segment);
        while (place->waits && lane->waits.items[place->waits - 1].segment > place->segment)
            place->waits--;
        const struct wait *wait = place->waits ? &lane->waits.items[place->waits - 1] : NULL;
        int64_t from_ns = lane->starts.items[place->segment];
        /* Clock error can make waits form a circle. */
        if (wait && wait->segment == place->segment && jumps_in_no_time <= timelines->lanes.count &&
            wait_end_ns(timelines, lane, wait) > from_ns) {
            from_ns = MIN(wait_end_ns(timelines, lane, wait), time_ns);
            index = wait->cause_lane;
        }
        jumps_in_no_time = from_ns == time_ns ? jumps_in_no_time + 1 : 0;
        evidence->regions[lane->regions.items[place->segment]].path_ns += time_ns - from_ns;
        evidence->path_ns[lane->rank_index] += time_ns - from_ns;
        time_ns = from_ns;
    }
}

bool evidence_gather(struct evidence *evidence, const struct timelines *timelines,
                     struct blame *blame)
{
    const struct run *run = timelines->run;
    struct place *places = calloc(timelines->lanes.count + 1, sizeof *places);

    evidence->regions = calloc(timelines->regions.all.count + 1, sizeof *evidence->regions);
    evidence->path_ns = calloc(run->ranks.count, sizeof *evidence->path_ns);
    bool has_memory = places && evidence->regions && evidence->path_ns &&
                      blame_start(blame, run, timelines->start_ns, timelines->end_ns);
    for (size_t i = 0; has_memory && i < run->ranks.count; i++) {
        const struct rank_timeline *rank = &timelines->ranks[i];

        evidence->ranks_with_lanes += rank->lanes.count > 0;
        if (rank->lanes.count)
            add_up_lane(evidence, timelines, rank->lanes.items, blame);
        else if (rank->end_ns > rank->start_ns)
            blame->ranks[i].compute_ns = MIN(rank->end_ns - rank->start_ns, blame->elapsed_ns);
    }
    if (has_memory && timelines->lanes.count)
        walk_critical_path(evidence, timelines, places);
    blame->unjudged_ns = timelines_unjudged_ns(timelines);
    blame->has_communication = timelines->lanes.count > 0;
    free(places);
    return has_memory;
}

void evidence_free(struct evidence *evidence)
{
    free(evidence->regions);
    free(evidence->path_ns);
}
