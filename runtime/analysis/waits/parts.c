#include "analysis/waits/parts.h"

static bool is_beat_before(const void *beats, size_t index, int64_t segment)
{
    return ((const struct beat *)beats)[index].segment < segment;
}

/* A collective that the end of a piece cuts off is waiting for a rank that is still at work. Any
 * other that lacks a member may have waited for it. */
static void miss_member(const struct timelines *timelines, struct timeline *timeline,
                        struct dependency *dependency, struct point *arrival)
{
    struct beat *beats = timeline->beats.items;
    size_t beat = lower_bound(beats, 0, timeline->beats.count, dependency->segment, is_beat_before);
    uint32_t segment = part_call(timeline, dependency);

    if (beat < timeline->beats.count && beats[beat].segment == dependency->segment &&
        beats[beat].kind <= BEAT_OF_SOME)
        beats[beat].kind = BEAT_INCOMPLETE;
    if (!(dependency->can_wait || dependency->part.may_end_first) || segment == NO_SEGMENT)
        return;
    if (timelines_is_cut_off(timelines, timeline, segment) &&
        timelines->busy_at_cut != NO_TIMELINE) {
        *arrival = (struct point){timelines->end_ns, timelines->busy_at_cut};
        dependency->is_joint = false;
        dependency->can_wait = true;
    } else if (timelines_kind_of(timelines, timeline, segment) != REGION_WORK) {
        mail_check(timelines->mail, timeline_mark_unmatched(timeline, segment));
    }
}

/* An operation's wait may end short of the arrival, by which the replay knows a joint collective.
 * So two further dependencies stand for that: where the timeline arrives, and where it goes on. */
static void keep_for_replay(const struct timelines *timelines, struct timeline *timeline,
                            struct dependency *operation, struct point arrival, int64_t until_ns)
{
    struct dependency kept = {.segment = operation->segment,
                              .is_joint = true,
                              .series = operation->series,
                              .state = NO_WAIT_STATE,
                              .is_awaited = true,
                              .arrival_ns = arrival.time_ns,
                              .cause = arrival.timeline};

    operation->is_joint = false;
    mail_check(timelines->mail, ARRAY_PUSH(timeline->overflow, kept));
    kept.segment = MAX(timeline_segment_at(timeline, until_ns - 1), kept.segment) & SEGMENT_MASK;
    kept.is_awaited = false;
    kept.can_wait = true;
    mail_check(timelines->mail, !operation->can_wait || ARRAY_PUSH(timeline->overflow, kept));
}

static void resolve_operation(const struct timelines *timelines, struct timeline *timeline,
                              struct dependency *dependency, struct point *arrival)
{
    const struct operation *operation = &timeline->operations.items[dependency->part.operation];
    struct point last = *arrival;
    int64_t start_ns = timeline->starts.items[dependency->segment];
    int64_t end_ns =
        MIN(operation->end_ns, timeline->starts.items[timeline_last_segment(timeline)]);

    if (dependency->part.may_end_first && arrival->time_ns >= operation->end_ns)
        dependency->can_wait = false;
    arrival->time_ns = MIN(arrival->time_ns, end_ns);
    /* The GPUs of one rank do not count as waiting for each other. */
    if (arrival->timeline == timeline->id)
        arrival->time_ns = MIN(arrival->time_ns, start_ns);
    if (dependency->is_joint)
        keep_for_replay(timelines, timeline, dependency, last, arrival->time_ns);
}

/* Only the last arrival is known so far, but a part may have been waiting for an earlier one. */
static void add_signals(const struct timelines *timelines, struct timeline *timeline,
                        const struct dependency *dependency)
{
    uint32_t call = part_call(timeline, dependency);
    struct signal signal = {hash_add(hash_add(0, timelines->series.items[dependency->series].id),
                                     dependency->part.ordinal),
                            call,
                            call,
                            SIGNAL_GIVEN,
                            dependency->state,
                            false};

    if (call == NO_SEGMENT)
        return;
    mail_check(timelines->mail, ARRAY_PUSH(timeline->signals, signal));
    signal.role = SIGNAL_TAKEN_IF_SEEN;
    mail_check(timelines->mail,
               !part_is_long(timeline, dependency) || ARRAY_PUSH(timeline->signals, signal));
}

void part_resolve(const struct timelines *timelines, struct timeline *timeline,
                  struct dependency *dependency, struct last_arrival *last)
{
    const struct part *part = &dependency->part;
    struct point *arrival = &last->point;

    if (UNLIKELY(dependency->is_joint
                     ? last->count < timelines->series.items[dependency->series].size
                     : arrival->timeline == NO_TIMELINE))
        miss_member(timelines, timeline, dependency, arrival);
    if (UNLIKELY(last->needs_signals))
        add_signals(timelines, timeline, dependency);
    if (arrival->timeline == NO_TIMELINE)
        return;
    if (dependency->outlasts_segment) {
        resolve_operation(timelines, timeline, dependency, arrival);
    } else if (part->is_request) {
        uint32_t segment = segment_that_awaits(timelines, timeline, dependency->segment,
                                               part->completed_segment, arrival->time_ns);

        if (segment == NO_SEGMENT)
            dependency->can_wait = false;
        else
            dependency->segment = segment & SEGMENT_MASK;
    }
    if (!dependency->outlasts_segment && part->may_end_first && dependency->is_joint &&
        arrival->time_ns - MAX(timelines->run->clock_error_ns, 0) >
            timeline->starts.items[dependency->segment + 1])
        dependency->can_wait = false;
}
