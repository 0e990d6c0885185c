#include "analysis/replay/replay_steps.h"

#include "base/hash.h"

#include <string.h>

/* About what one telling needs, if there are thousands of timelines. */
#define FETCHED_SEGMENTS 80U
#define FETCHED_LINKS 24U
#define FETCHED_STRETCHES 10U

static bool is_link(const struct timelines *timelines, const struct timeline *timeline,
                    const struct dependency *dependency)
{
    if (dependency->cause == NO_TIMELINE || dependency->state == WAIT_AT_END ||
        dependency->is_not_replayed || dependency->arrival_ns <= timelines->start_ns)
        return false;
    return dependency->is_joint ? dependency->can_wait || dependency->is_awaited
                                : dependency->can_wait && dependency->cause != timeline->id;
}

/* A wait that outlasts its segment takes effect where it ends. */
ALWAYS_INLINE uint32_t segment_of(struct timeline *timeline, const struct dependency *dependency)
{
    return UNLIKELY(dependency->outlasts_segment)
               ? MAX(timeline_segment_at(timeline, dependency->arrival_ns - 1), dependency->segment)
               : dependency->segment;
}

bool step_teller_start(struct step_teller *teller, const struct timelines *timelines,
                       struct timeline *timeline)
{
    size_t all = timeline->dependencies.count + timeline->overflow.count;
    uint32_t *ends = calloc(timeline->regions.count + 1, sizeof *ends);

    *teller = (struct step_teller){.timeline = timeline, .cursor.timeline = timeline};
    if (!ends)
        return false;
    for (size_t i = 0; i < all; i++)
        if (is_link(timelines, timeline, timeline_dependency(timeline, i)))
            ends[segment_of(timeline, timeline_dependency(timeline, i)) + 1]++;
    for (size_t i = 0; i < timeline->regions.count; i++)
        ends[i + 1] += ends[i];
    teller->link_count = ends[timeline_last_segment(timeline)];
    teller->order = malloc(((size_t)ends[timeline->regions.count] + 1) * sizeof *teller->order);
    for (uint32_t i = 0; teller->order && i < all; i++)
        if (is_link(timelines, timeline, timeline_dependency(timeline, i)))
            teller->order[ends[segment_of(timeline, timeline_dependency(timeline, i))]++] = i;
    free(ends);
    return teller->order;
}

static bool is_lower_rank(const void *members, size_t index, int64_t rank)
{
    return ((const struct party_member *)members)[index].rank < rank;
}

static uint32_t party_of(const struct changes *changes, int32_t rank)
{
    const struct party_member *members = changes->members.items;
    size_t index = lower_bound(members, 0, changes->members.count, rank, is_lower_rank);

    return index < changes->members.count && members[index].rank == rank ? members[index].party
                                                                         : NO_PARTY;
}

void step_teller_rewind(struct step_teller *teller, const struct replay_plan *plan)
{
    const struct timelines *timelines = plan->stretches->timelines;
    const struct timeline *timeline = teller->cursor.timeline;
    int32_t rank = timelines_rank_of(timelines, timeline->id);

    teller->rank = &plan->stretches->ranks[timelines_index_of_rank(timelines, rank)];
    teller->untold_links = teller->link_count;
    teller->untold_segments = timeline_last_segment(timeline);
    teller->next_linked = teller->untold_segments - 1;
    teller->party = party_of(plan->changes, rank);
    teller->rank_what_ifs = plan->region_what_ifs ? what_ifs_of_rank(plan->what_ifs, rank) : 0;
    teller->stretch = stretch_count(timeline);
    teller->last_served = SIZE_MAX;
    teller->handovers = teller->rank->handovers.count;
    teller->what_if_borders = timeline->what_if_borders.count;
}

void step_teller_prefetch(const struct step_teller *teller)
{
    const struct timeline *timeline = teller->timeline;
    size_t segments = MIN(teller->untold_segments, FETCHED_SEGMENTS),
           links = MIN(teller->untold_links, FETCHED_LINKS);
    size_t stretches = MIN(teller->stretch, FETCHED_STRETCHES);

    timeline_prefetch_segments(timeline, teller->untold_segments - segments, segments);
    PREFETCH_ITEMS(teller->order, teller->untold_links - links, links);
    if (teller->rank->timeline != timeline)
        return;
    PREFETCH_ITEMS(timeline->beats.items, teller->stretch - stretches, stretches);
    PREFETCH_ITEMS(teller->rank->standings, teller->stretch - stretches, stretches);
}

static void mend(const struct replay_plan *plan, struct shortfall *less, uint32_t party,
                 uint32_t region, double less_ns)
{
    uint32_t shared = plan->stretches->timelines->regions.shared_numbers[region];

    for (size_t lane = 0; lane < plan->lane_count; lane++)
        if (change_mends(&plan->lanes[lane], party, shared))
            less->ns[CHANGE_MEND + lane] += less_ns;
}

static void hand_over(struct step_teller *teller, const struct replay_plan *plan,
                      struct shortfall *less, uint32_t region, double work_ns)
{
    const struct handover *all = teller->rank->handovers.items;

    while (teller->handovers && all[teller->handovers - 1].stretch > teller->stretch)
        teller->handovers--;
    for (size_t i = teller->handovers; i-- && all[i].stretch == teller->stretch;)
        mend(plan, less, party_of(plan->changes, all[i].slow_rank), region, all[i].share * work_ns);
}

/* Threads that were not compared are taken to lead as the rank's compared one does overall. */
static void change_work(struct step_teller *teller, const struct replay_plan *plan,
                        struct shortfall *less, uint32_t segment, double work_ns)
{
    const struct rank_stretches *rank = teller->rank;
    const struct timeline *timeline = teller->cursor.timeline;
    uint32_t region = timeline_region(timeline, segment);

    if (UNLIKELY(rank->timeline != timeline)) {
        double share_ns = work_ns / (double)MAX(rank->totals.work_ns, 1);

        less->ns[CHANGE_EVEN_WORK] -= (double)rank->totals.deficit_ns * share_ns;
        less->ns[CHANGE_KEEP_PACE] += (double)rank->totals.lead_ns * share_ns;
        mend(plan, less, teller->party, region, (double)rank->totals.lead_ns * share_ns);
        return;
    }
    size_t was = teller->stretch;

    while (stretch_first_segment(timeline, teller->stretch) > segment)
        teller->stretch--;
    const struct standing *standing = &rank->standings[teller->stretch];

    less->ns[CHANGE_EVEN_WORK] -= standing->evening * work_ns;
    less->ns[CHANGE_KEEP_PACE] += standing->serves ? 0 : standing->lead * work_ns;
    if (UNLIKELY(standing->is_in_slowed_farm))
        hand_over(teller, plan, less, region, work_ns);
    if (LIKELY(!standing->is_guilty || teller->party == NO_PARTY) || standing->is_slow_worker)
        return;
    if (teller->stretch != was)
        teller->trim =
            trim_of_stretch(plan->stretches->timelines, rank, &teller->cursor, teller->stretch);
    mend(plan, less, teller->party, region,
         trim_of_segment_ns(&teller->trim, rank, region, work_ns));
}

static void apply_what_ifs(struct step_teller *teller, struct replay_plan *plan,
                           struct shortfall *less, uint32_t segment, int64_t busy_ns)
{
    const struct timeline *timeline = teller->cursor.timeline;
    const struct what_if_border *borders = timeline->what_if_borders.items;
    uint32_t named = plan->region_what_ifs[timeline_region(timeline, segment)];

    while (teller->what_if_borders && borders[teller->what_if_borders - 1].segment > segment)
        teller->what_if_borders--;
    if (teller->what_if_borders &&
        timelines_kind_of(plan->stretches->timelines, timeline, segment) == REGION_WORK)
        named |= borders[teller->what_if_borders - 1].what_ifs;
    named &= teller->rank_what_ifs;
    plan->used_what_ifs |= named;
    for (size_t lane = 0; named && lane < plan->lane_count; lane++) {
        const struct change *change = &plan->lanes[lane];

        if (change->kind == CHANGE_WHAT_IF && named >> change->what_if & 1)
            less->ns[CHANGE_MEND + lane] +=
                (1 - plan->what_ifs->all[change->what_if].factor) * (double)busy_ns;
    }
}

ALWAYS_INLINE void change_segment(struct step_teller *teller, struct replay_plan *plan,
                                  struct shortfall *less, uint32_t segment, enum region_kind kind,
                                  struct segment_times times)
{
    if (!times.busy_ns)
        return;
    less->ns[CHANGE_OWN_CORES] += times.starved_ns;
    if (kind != REGION_WORK && kind != REGION_UNMATCHED)
        less->ns[region_is_io(kind) ? CHANGE_NO_IO : CHANGE_IDEAL_NETWORK] += (double)times.busy_ns;
    if (region_is_own_doing(kind))
        change_work(teller, plan, less, segment, segment_work_ns(&times));
    if (UNLIKELY(teller->rank_what_ifs))
        apply_what_ifs(teller, plan, less, segment, times.busy_ns);
}

/* NULL when memory runs out. */
ALWAYS_INLINE struct replay_step *add_step(const struct replay_plan *plan, step_buffer *steps,
                                           struct shortfall *less, uint32_t link_count)
{
    size_t size = sizeof(struct replay_step) + link_count * sizeof(struct link);

    if (!ARRAY_RESERVE(*steps, steps->count + size))
        return NULL;
    struct replay_step *step = (struct replay_step *)(steps->items + steps->count);

    steps->count += size;
    step->waited_after_ns = less->waited_ns;
    step->link_count = link_count;
#pragma GCC unroll 8
    for (size_t lane = 0; lane < LANES; lane++)
        step->changes_ns[lane] = (float)-less->ns[plan->lane_shortfalls[lane]];
        /* As a whole, it would be cleared by an instruction that is slow to start. */
#pragma GCC unroll 16
    for (size_t i = 0; i < COUNT_OF(less->ns); i++)
        less->ns[i] = 0;
    less->waited_ns = 0;
    return step;
}

/* A master serves its workers in the order in which they come. Where mending changes their pace,
 * the old order would only hold them up, so it waits for none but the last. */
static uint8_t reordered_lanes(struct step_teller *teller, const struct replay_plan *plan,
                               uint32_t segment)
{
    const struct rank_stretches *rank = teller->rank;
    size_t stretch = MIN(teller->stretch, rank->timeline->beats.count);
    uint32_t parties = 0, lanes = 0;

    if (rank->timeline != teller->timeline)
        return 0;
    while (stretch_first_segment(rank->timeline, stretch) > segment)
        stretch--;
    if (!rank->standings[stretch].serves || stretch != teller->last_served) {
        teller->last_served = stretch;
        return 0;
    }
    for (size_t i = teller->handovers; i-- && rank->handovers.items[i].stretch >= stretch;)
        parties |= (uint32_t)(rank->handovers.items[i].stretch == stretch)
                   << party_of(plan->changes, rank->handovers.items[i].slow_rank);
    for (size_t lane = 0; lane < plan->lane_count; lane++) {
        const struct change *change = &plan->lanes[lane];
        uint32_t changed = change->parties |
                           (change->excepted_party == NO_PARTY ? 0 : 1U << change->excepted_party);

        lanes |= (uint32_t)(change->kind == CHANGE_MEND && changed & parties) << lane;
    }
    return (uint8_t)lanes;
}

/* A partner is mostly out of MPI when it is needed because a culprit has put the ranks out of step.
 * So where that is mended, they do not wait for progress. */
static uint8_t lanes_in_step_at(const struct replay_plan *plan, int64_t time_ns)
{
    uint32_t lanes = 0;

    for (size_t lane = 0; lane < plan->lane_count; lane++)
        lanes |= (uint32_t)(time_ns >= plan->lanes[lane].mended.from_ns &&
                            time_ns < plan->lanes[lane].mended.to_ns)
                 << lane;
    return (uint8_t)lanes;
}

static void add_links(struct step_teller *teller, const struct replay_plan *plan,
                      struct replay_step *step)
{
    const struct timelines *timelines = plan->stretches->timelines;
    const struct timeline *timeline = teller->cursor.timeline;

    for (uint32_t i = 0; i < step->link_count; i++) {
        const struct dependency *dependency =
            timeline_dependency(timeline, teller->order[teller->untold_links + i]);
        const struct series *series = &timelines->series.items[dependency->series];

        step->links[i] = (struct link){
            dependency->is_joint
                ? hash_add(hash_add(0, series->id), (uint64_t)dependency->arrival_ns)
                : (uint64_t)dependency->arrival_ns,
            dependency->arrival_ns - step->begin_ns,
            dependency->is_joint ? (uint32_t)series->size : dependency->cause,
            dependency->is_joint,
            dependency->is_awaited,
            dependency->can_wait,
            dependency->transfers_aside,
            replicas_are_crossed(&plan->stretches->replicas, timelines,
                                 timelines_rank_of(timelines, timeline->id), dependency)
                ? plan->apart_lanes
                : 0};
        if (UNLIKELY(dependency->state == WAIT_FOR_PROGRESS))
            step->links[i].cut_lanes |= lanes_in_step_at(plan, step->begin_ns);
        if (UNLIKELY(teller->rank->handovers.count) && dependency->state == WAIT_LATE_SENDER)
            step->links[i].cut_lanes |= reordered_lanes(teller, plan, dependency->segment);
    }
}

/* Takes the segment's links off the untold ones. A call goes on after the last of its arrivals,
 * even one that does not count as its wait, so this may lengthen that. */
ALWAYS_INLINE uint32_t take_links(struct step_teller *teller, uint32_t segment,
                                  struct segment_times *times)
{
    struct timeline *timeline = teller->timeline;
    int64_t start_ns = timeline->starts.items[segment],
            length_ns = times->waited_ns + times->busy_ns;
    uint32_t count = 0;

    teller->next_linked = NO_SEGMENT;
    for (; teller->untold_links; teller->untold_links--, count++) {
        const struct dependency *dependency =
            timeline_dependency(timeline, teller->order[teller->untold_links - 1]);

        if (segment_of(timeline, dependency) != segment) {
            teller->next_linked = segment_of(timeline, dependency);
            break;
        }
        if (UNLIKELY(dependency->transfers_aside))
            times->waited_ns = length_ns;
        else if (dependency->can_wait && dependency->state != NO_WAIT_STATE)
            times->waited_ns =
                MAX(times->waited_ns, MIN(dependency->arrival_ns - start_ns, length_ns));
    }
    times->busy_ns = length_ns - times->waited_ns;
    times->starved_ns = MIN(times->starved_ns, (double)times->busy_ns);
    return count;
}

bool step_teller_tell(struct step_teller *teller, struct replay_plan *plan, int64_t from_ns,
                      step_buffer *steps)
{
    const struct timelines *timelines = plan->stretches->timelines;
    const struct timeline *timeline = teller->timeline;
    const int64_t *starts = timeline->starts.items;
    struct shortfall *less = &teller->shortfall;
    struct replay_step *step;

    for (size_t i = 1; i <= MIN(teller->untold_links, FETCHED_LINKS); i++)
        __builtin_prefetch(timeline_dependency(timeline, teller->order[teller->untold_links - i]));
    while (teller->untold_segments && starts[teller->untold_segments] >= from_ns) {
        uint32_t segment = --teller->untold_segments;
        enum region_kind kind = timelines_kind_of(timelines, timeline, segment);
        struct segment_times times = segment_times_at(&teller->cursor, segment);
        uint32_t link_count =
            segment == teller->next_linked ? take_links(teller, segment, &times) : 0;

        change_segment(teller, plan, less, segment, kind, times);
        if ((!link_count && region_is_own_doing(kind)) || starts[segment] == starts[segment + 1]) {
            less->waited_ns += times.waited_ns;
            continue;
        }
        if (!(step = add_step(plan, steps, less, link_count)))
            return false;
        step->begin_ns = starts[segment];
        step->end_ns = starts[segment + 1];
        step->waited_ns = times.waited_ns;
        add_links(teller, plan, step);
    }
    if (from_ns != INT64_MIN)
        return true;
    if ((step = add_step(plan, steps, less, 0))) {
        step->begin_ns = step->end_ns = timelines->start_ns - 1;
        step->waited_ns = 0;
    }
    return step;
}
