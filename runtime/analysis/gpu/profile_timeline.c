#include "analysis/gpu/profile_timeline.h"

#include "base/hash.h"

enum {
    LEAST_BEATS = 3,
    LAUNCH_GAP_NS = 50000
};

/* A moment at which a segment may begin. */
struct cut {
    int64_t time_ns;
    int32_t blocking; /* by how many the parts that block the rank become more */
    uint32_t
        region; /* of the work from then on; NO_REGION where the cut must be made in any case */
};

struct weaver {
    struct timelines *timelines;
    const struct activity *activity;
    int32_t rank;
    struct period period;
    int64_t rank_count;
    uint32_t communication_region;
    ARRAY(struct cut) cuts;
    ARRAY(int32_t) blockers; /* by segment */
    struct timeline timeline;
};

static bool add_blocked(struct weaver *weaver, struct period period)
{
    return period.from_ns == period.to_ns ||
           (ARRAY_PUSH(weaver->cuts, (struct cut){period.from_ns, 1, NO_REGION}) &&
            ARRAY_PUSH(weaver->cuts, (struct cut){period.to_ns, -1, NO_REGION}));
}

/* Others depend on a part's start, so that needs a segment of its own, if only of a nanosecond. */
static bool add_cuts_of(struct weaver *weaver, const struct profiled_part *part)
{
    bool starts_blocked = part_blocked_ns(part) && part->blocked.from_ns <= part->start_ns;

    if (!add_blocked(weaver, part->blocked))
        return false;
    return starts_blocked
               ? ARRAY_PUSH(weaver->cuts, (struct cut){part->start_ns, 0, NO_REGION})
               : part->match.tie == TIE_UNMATCHED ||
                     add_blocked(weaver, (struct period){part->start_ns, part->start_ns + 1});
}

static int compare_cuts(const void *left, const void *right)
{
    return COMPARE(((const struct cut *)left)->time_ns, ((const struct cut *)right)->time_ns);
}

static bool list_cuts(struct weaver *weaver)
{
    const struct activity *activity = weaver->activity;
    bool has_memory = ARRAY_PUSH(weaver->cuts, (struct cut){weaver->period.from_ns, 0, NO_REGION});

    for (size_t i = 0; has_memory && i < activity->doings.count; i++)
        has_memory = ARRAY_PUSH(weaver->cuts, (struct cut){activity->doings.items[i].from_ns, 0,
                                                           activity->doings.items[i].region});
    for (size_t i = 0; has_memory && i < activity->parts.count; i++)
        has_memory = add_cuts_of(weaver, &activity->parts.items[i]);
    for (size_t i = 0; has_memory && i < activity->steps.count; i++)
        has_memory =
            ARRAY_PUSH(weaver->cuts, (struct cut){activity->steps.items[i].start_ns, 0, NO_REGION});
    if (has_memory)
        qsort(weaver->cuts.items, weaver->cuts.count, sizeof(struct cut), compare_cuts);
    return has_memory;
}

static bool add_segments(struct weaver *weaver)
{
    const struct cut *cut = weaver->cuts.items, *end = cut + weaver->cuts.count;
    uint32_t work = weaver->activity->idle_region;
    int32_t blockers = 0;

    while (cut < end && cut->time_ns <= weaver->period.to_ns) {
        int64_t time_ns = cut->time_ns;
        bool is_needed = false;

        for (; cut < end && cut->time_ns == time_ns; cut++) {
            blockers += cut->blocking;
            is_needed |= cut->region == NO_REGION;
            work = cut->region == NO_REGION ? work : cut->region;
        }
        if (time_ns >= weaver->period.from_ns && (is_needed || !blockers) &&
            !(timeline_add_segment(&weaver->timeline, time_ns,
                                   blockers ? weaver->communication_region : work) &&
              ARRAY_PUSH(weaver->blockers, blockers)))
            return false;
    }
    weaver->timeline.starts.items[weaver->timeline.regions.count] = weaver->period.to_ns;
    return true;
}

static bool is_within(const struct weaver *weaver, int64_t time_ns)
{
    return time_ns >= weaver->period.from_ns && time_ns < weaver->period.to_ns;
}

/* False if the rank was not blocked by it within the period. */
static bool find_segments(struct weaver *weaver, const struct profiled_part *part,
                          struct segment_range *range)
{
    int64_t from_ns = MAX(part->blocked.from_ns, weaver->period.from_ns),
            to_ns = MIN(part->blocked.to_ns, weaver->period.to_ns);

    if (from_ns >= to_ns)
        return false;
    range->first = timeline_segment_at(&weaver->timeline, from_ns);
    range->last = timeline_segment_at(&weaver->timeline, to_ns - 1);
    return true;
}

/* The engine takes a late receiver only where there is no other wait, even a shorter one. */
static enum wait_state state_of(const struct weaver *weaver, const struct profiled_part *part,
                                uint32_t segment)
{
    if (part->match.noise_ns &&
        part->match.arrival_ns - part->blocked.from_ns <= part->match.noise_ns)
        return NO_WAIT_STATE;
    if (part->facts.kind == OPERATION_SEND && weaver->blockers.items[segment] == 1)
        return WAIT_LATE_RECEIVER;
    return part->match.tie == TIE_JOINT           ? WAIT_ALL_TO_ALL
           : part->facts.kind == OPERATION_ROOTED ? WAIT_LATE_BROADCAST
                                                  : WAIT_LATE_SENDER;
}

static struct dependency joint_dependency(struct weaver *weaver, const struct profiled_part *part)
{
    const struct match *match = &part->match;
    struct series series = {hash_add(part->facts.series, match->group_id), match->group_id,
                            match->group_size, match->group_size == weaver->rank_count};

    return (struct dependency){.is_joint = true,
                               .series =
                                   timelines_add_series(weaver->timelines, series) & SERIES_MASK,
                               .arrival_ns = match->arrival_ns,
                               .cause = (uint32_t)match->cause};
}

/* Whether its transfer could have run beside the rank's work. */
static bool runs_aside(const struct profiled_part *part)
{
    bool began_earlier = part->start_ns < part->blocked.from_ns - STAMP_ERROR_NS;

    if (part->match.tie == TIE_JOINT)
        return began_earlier || !part_starts_with_rank(part);
    return began_earlier && part->match.arrival_ns >= part->start_ns;
}

/* Where other parts begin or end meanwhile, a wait lies in several segments. A rank's one timeline
 * has the rank as its id. */
static bool add_waits(struct weaver *weaver, const struct profiled_part *part,
                      struct segment_range range)
{
    struct timeline *timeline = &weaver->timeline;
    const struct match *match = &part->match;
    int64_t until_ns = match->arrival_ns;
    bool is_aside = runs_aside(part);

    for (uint32_t segment = range.first; segment <= range.last; segment++) {
        const int64_t *start_ns = &timeline->starts.items[segment];
        bool is_end = start_ns[1] == part->blocked.to_ns;
        struct dependency dependency = {.arrival_ns = MIN(until_ns, start_ns[1]),
                                        .cause = (uint32_t)match->cause};

        if (!is_end && until_ns >= start_ns[1])
            dependency.is_not_replayed = true;
        else if (!is_end && !is_aside && until_ns <= *start_ns)
            continue;
        else if (match->tie == TIE_JOINT)
            dependency = joint_dependency(weaver, part);
        if (!dependency.is_joint && match->cause == weaver->rank)
            continue;
        dependency.transfers_aside = is_aside;
        dependency.segment = segment & SEGMENT_MASK;
        dependency.state = state_of(weaver, part, segment) & STATE_MASK;
        dependency.can_wait = true;
        dependency.synchronises = is_end && dependency.is_joint && match->stops_all;
        if (until_ns >= start_ns[1])
            timeline->regions.items[segment] = weaver->communication_region;
        struct dependency exposed = {.segment = dependency.segment,
                                     .is_not_replayed = true,
                                     .state = dependency.state,
                                     .can_wait = true,
                                     .arrival_ns = start_ns[1],
                                     .cause = dependency.cause};

        if (!ARRAY_PUSH(timeline->dependencies, dependency) ||
            (is_aside && match->is_hidden_on_last && !ARRAY_PUSH(timeline->dependencies, exposed)))
            return false;
    }
    return true;
}

/* An operation that ends while its rank is blocked by something else may not have been awaited yet.
 */
static bool is_awaited(const struct weaver *weaver, struct segment_range range)
{
    const int32_t *blockers = weaver->blockers.items;
    int64_t alone_ns = 0;

    for (uint32_t segment = range.first; segment <= range.last; segment++)
        alone_ns += blockers[segment] == 1 ? timeline_length_ns(&weaver->timeline, segment) : 0;
    return alone_ns > LAUNCH_GAP_NS || blockers[range.last] == 1 ||
           range.last + 1 == weaver->blockers.count || !blockers[range.last + 1] ||
           timeline_length_ns(&weaver->timeline, range.last + 1) < STAMP_ERROR_NS;
}

/* The data of a receive that was not awaited is needed by the rank's next message, at the latest.
 * In a run with other times, it may be late. */
static bool add_hidden_receive(struct weaver *weaver, const struct profiled_part *part,
                               const struct profiled_part *end)
{
    const struct profiled_part *next = part;

    if (part->facts.kind < OPERATION_RECEIVE || part->match.tie != TIE_DIRECT)
        return true;
    while (next < end && next->facts.series == part->facts.series && next->start_ns < part->end_ns)
        next++;
    if (next == end || next->facts.series != part->facts.series ||
        !is_within(weaver, next->start_ns))
        return true;
    return ARRAY_PUSH(
        weaver->timeline.dependencies,
        (struct dependency){.segment = timeline_segment_at(&weaver->timeline, next->start_ns) &
                                       SEGMENT_MASK,
                            .state = NO_WAIT_STATE,
                            .can_wait = true,
                            .arrival_ns = MIN(part->match.arrival_ns, next->start_ns),
                            .cause = (uint32_t)part->match.cause});
}

static bool add_dependencies(struct weaver *weaver)
{
    const struct profiled_part *first = weaver->activity->parts.items,
                               *end = first + weaver->activity->parts.count;
    struct timeline *timeline = &weaver->timeline;
    struct segment_range range;

    for (const struct profiled_part *part = first; part < end; part++)
        if (part->match.tie == TIE_UNMATCHED && find_segments(weaver, part, &range))
            for (uint32_t segment = range.first; segment <= range.last; segment++)
                timeline->regions.items[segment] = UNMATCHED_REGION;
    for (const struct profiled_part *part = first; part < end; part++) {
        bool waits = part->match.tie > TIE_FREE && find_segments(weaver, part, &range) &&
                     is_awaited(weaver, range);

        if (!(waits ? add_waits(weaver, part, range) : add_hidden_receive(weaver, part, end)))
            return false;
        if (part->match.tie != TIE_JOINT || !part_starts_with_rank(part) ||
            !is_within(weaver, part->start_ns) || part->start_ns > part->match.arrival_ns)
            continue;
        struct dependency arrival = joint_dependency(weaver, part);

        arrival.segment = timeline_segment_at(timeline, part->start_ns) & SEGMENT_MASK;
        arrival.state = NO_WAIT_STATE;
        arrival.is_awaited = true;
        if (!ARRAY_PUSH(timeline->dependencies, arrival))
            return false;
    }
    return true;
}

/* It goes by the arrival, on which all members agree. */
static bool may_be_beat(const struct profiled_part *part, struct period shared)
{
    return part->match.stops_all && part->match.arrival_ns > shared.from_ns &&
           part->match.arrival_ns < shared.to_ns;
}

static bool add_beat(struct weaver *weaver, int64_t end_ns, enum beat_kind kind)
{
    return timeline_add_beat(&weaver->timeline, timeline_segment_at(&weaver->timeline, end_ns - 1),
                             kind);
}

/* The rarest collective that recurs is likely to come once in each step. */
static bool add_beats_of_rarest(struct weaver *weaver, struct period shared)
{
    const struct profiled_part *parts = weaver->activity->parts.items;
    size_t count = weaver->activity->parts.count, fewest = SIZE_MAX, beats = 0;
    uint64_t rarest = 0;

    for (size_t i = 0; i < count; i++) {
        beats += may_be_beat(&parts[i], shared);
        if (i + 1 < count && parts[i + 1].facts.series == parts[i].facts.series)
            continue;
        if (beats >= LEAST_BEATS && beats < fewest) {
            fewest = beats;
            rarest = parts[i].facts.series;
        }
        beats = 0;
    }
    for (size_t i = 0; fewest != SIZE_MAX && i < count; i++)
        if (parts[i].facts.series == rarest && may_be_beat(&parts[i], shared) &&
            !add_beat(weaver, parts[i].blocked.to_ns, BEAT_OF_SOME))
            return false;
    return true;
}

static int compare_beats(const void *left, const void *right)
{
    const struct beat *a = left, *b = right;

    return COMPARE(a->segment, b->segment) ?: COMPARE(a->kind, b->kind);
}

/* The stages of a pipeline do their work in different orders, so ranks are compared only from one
 * collective of all to the next, and step by step. */
static bool add_beats(struct weaver *weaver, const struct profile_window *window)
{
    const struct activity *activity = weaver->activity;
    struct timeline *timeline = &weaver->timeline;
    bool has_memory = true;

    for (const struct profiled_part *part = activity->parts.items;
         has_memory && part < activity->parts.items + activity->parts.count; part++)
        if (part->match.group_size == weaver->rank_count && may_be_beat(part, window->shared))
            has_memory = add_beat(weaver, part->blocked.to_ns, BEAT_OF_ALL);
    for (const struct profiled_step *step = activity->steps.items;
         has_memory && step < activity->steps.items + activity->steps.count; step++)
        if (step->number > window->first_step && step->number <= window->last_step)
            has_memory = add_beat(weaver, step->start_ns, BEAT_EXCHANGE);
    if (has_memory && timeline->beats.count < LEAST_BEATS && !window_has_steps(window))
        has_memory = add_beats_of_rarest(weaver, window->period);
    if (timeline->beats.count)
        qsort(timeline->beats.items, timeline->beats.count, sizeof(struct beat), compare_beats);
    return has_memory;
}

void profile_timeline_make(struct timelines *timelines, size_t rank_index,
                           const struct activity *activity, const struct profile_window *window,
                           int64_t rank_count)
{
    struct rank_timelines *rank = &timelines->ranks[rank_index];
    struct weaver weaver = {timelines,
                            activity,
                            activity->rank,
                            profile_window_of_rank(window, activity),
                            rank_count,
                            .communication_region = regions_add(
                                &timelines->regions,
                                activity->times.has_work ? "GPU communication" : "communication",
                                REGION_COMMUNICATION)};

    rank->start_ns = weaver.period.from_ns;
    rank->end_ns = weaver.period.to_ns;
    if (mail_check(timelines->mail, weaver.communication_region != NO_REGION &&
                                        list_cuts(&weaver) && add_segments(&weaver) &&
                                        add_dependencies(&weaver) && add_beats(&weaver, window)))
        timelines_keep(timelines, rank, &weaver.timeline, "the end of the run");
    ARRAY_FREE(weaver.cuts);
    ARRAY_FREE(weaver.blockers);
    timeline_free(&weaver.timeline);
}
