/* Each dependency asks the member that knows its arrival. For a message, that is the member that
 * holds the sender. For a collective, it is the collective's home, a member that is chosen by a
 * hash, and to which the awaited parts have first announced themselves. */
#include "analysis/arrivals.h"

#include "analysis/last_arrivals.h"
#include "analysis/signals.h"

enum {
    SEGMENTS_SEARCHED = 256
};

enum letter_kind {
    LETTER_ANNOUNCEMENT,
    LETTER_PART,
    LETTER_MESSAGE,
    LETTER_PROGRESS,
    LETTER_ANSWER,
    LETTER_RUNNER_UP
};

/* A dependency of the member that asks. */
struct asker {
    uint32_t place, index;
};

struct part_letter {
    struct collective_key key;
    struct asker asker;
};

struct message_letter {
    int64_t sent_ns;
    int32_t sender;
    struct point posting; /* of the receive; its timeline is NO_TIMELINE if that is not known */
    struct asker asker;
};

struct progress_letter {
    int64_t from_ns, to_ns;
    int32_t partner;
    struct asker asker;
};

struct answer {
    struct asker asker;
    struct last_arrival arrival;
};

struct resolver {
    struct timelines *timelines;
    struct last_arrivals last_arrivals; /* of the collectives whose home this member is */
};

/* The segment in which a request waits for an arrival, or NO_SEGMENT. Where the trace does not name
 * the call that completes it, one that waits for requests at that moment can hardly be far wrong.
 */
static uint32_t segment_that_awaits(const struct timelines *timelines, struct timeline *timeline,
                                    uint32_t started, uint32_t completed, int64_t arrival_ns)
{
    if (completed != NO_SEGMENT)
        return completed < timeline_last_segment(timeline) ? completed : NO_SEGMENT;
    uint32_t segment = timeline_segment_at(timeline, arrival_ns);

    return segment > started && timelines_kind_of(timelines, timeline, segment) == REGION_COMPLETION
               ? segment
               : NO_SEGMENT;
}

/* The call of an MPI collective's part: where it starts or completes. NO_SEGMENT if there is none.
 */
static uint32_t call_of(const struct timeline *timeline, const struct dependency *dependency)
{
    uint32_t segment =
        dependency->part.is_request ? dependency->part.completed_segment : dependency->segment;

    return segment < timeline_last_segment(timeline) ? segment : NO_SEGMENT;
}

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
    uint32_t segment = call_of(timeline, dependency);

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
    if (arrival->timeline == timeline->id || arrival->time_ns <= start_ns + operation->noise_ns)
        arrival->time_ns = MIN(arrival->time_ns, start_ns);
    if (dependency->is_joint)
        keep_for_replay(timelines, timeline, dependency, last, arrival->time_ns);
}

static bool is_long(const struct timeline *timeline, const struct dependency *dependency)
{
    return dependency->part.may_end_first && !dependency->outlasts_segment &&
           timeline_length_ns(timeline, call_of(timeline, dependency)) >= LONG_CALL_NS;
}

/* Only the last arrival is known so far, but a part may have been waiting for an earlier one. */
static void add_signals(const struct timelines *timelines, struct timeline *timeline,
                        const struct dependency *dependency)
{
    uint32_t call = call_of(timeline, dependency);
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
               !is_long(timeline, dependency) || ARRAY_PUSH(timeline->signals, signal));
}

static void resolve_part(const struct timelines *timelines, struct timeline *timeline,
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

static struct dependency resolved_message(const struct timelines *timelines,
                                          struct timeline *timeline, uint32_t segment,
                                          struct point arrival)
{
    if (arrival.timeline == NO_TIMELINE)
        mail_check(timelines->mail, timeline_mark_unmatched(timeline, segment));
    return (struct dependency){
        .segment = segment & SEGMENT_MASK, .state = WAIT_LATE_SENDER, .can_wait = true};
}

static void resolve(const struct timelines *timelines, struct asker asker, struct last_arrival last)
{
    struct timeline *timeline = timelines->own.items[asker.place];
    struct dependency *dependency = &timeline->dependencies.items[asker.index];

    if (dependency->form == DEPENDENCY_PART)
        resolve_part(timelines, timeline, dependency, &last);
    else if (dependency->form == DEPENDENCY_MESSAGE)
        *dependency = resolved_message(timelines, timeline, dependency->segment, last.point);
    else
        *dependency = (struct dependency){
            .segment = dependency->segment, .state = WAIT_FOR_PROGRESS, .can_wait = true};
    dependency->form = DEPENDENCY_RESOLVED;
    dependency->arrival_ns = last.point.time_ns;
    dependency->cause = last.point.timeline;
    if (last.point.timeline == NO_TIMELINE)
        dependency->can_wait = false;
}

static void take_answer(void *context, const struct letter *letter)
{
    const struct resolver *resolver = context;
    const struct answer *answer = letter->data;

    resolve(resolver->timelines, answer->asker, answer->arrival);
}

/* It follows the answer. In a replay, it takes over when the last of a scan is made quicker. */
static void take_runner_up(void *context, const struct letter *letter)
{
    const struct timelines *timelines = ((const struct resolver *)context)->timelines;
    const struct answer *answer = letter->data;
    struct timeline *timeline = timelines->own.items[answer->asker.place];
    struct dependency further = timeline->dependencies.items[answer->asker.index];

    further.state = NO_WAIT_STATE;
    further.arrival_ns = answer->arrival.point.time_ns;
    further.cause = answer->arrival.point.timeline;
    mail_check(timelines->mail, ARRAY_PUSH(timeline->overflow, further));
}

static void answer(const struct timelines *timelines, int32_t member, struct asker asker,
                   struct point arrival)
{
    MAIL_SEND(timelines->mail, member, LETTER_ANSWER, struct answer, asker, {.point = arrival});
}

static void take_announcement(void *context, const struct letter *letter)
{
    struct resolver *resolver = context;

    mail_check(resolver->timelines->mail,
               last_arrivals_add(&resolver->last_arrivals, letter->data));
}

static void take_part(void *context, const struct letter *letter)
{
    struct resolver *resolver = context;
    const struct part_letter *part = letter->data;
    struct mail *mail = resolver->timelines->mail;

    if (LIKELY(!part->key.is_scan)) {
        MAIL_SEND(mail, letter->sender, LETTER_ANSWER, struct answer, part->asker,
                  last_arrivals_find(&resolver->last_arrivals, part->key));
        return;
    }
    const struct scan_arrival *scan = last_arrivals_find_scan(&resolver->last_arrivals, part->key);

    answer(resolver->timelines, letter->sender, part->asker, scan ? scan->point : NO_POINT);
    if (scan && scan->runner_up.timeline != NO_TIMELINE)
        MAIL_SEND(mail, letter->sender, LETTER_RUNNER_UP, struct answer, part->asker,
                  {.point = scan->runner_up});
}

/* The partner may have called MPI meanwhile by chance. But it hardly is chance if the partner had
 * been at work for most of the time, and the call ended soon afterwards. */
static struct point progress_of(const struct timelines *timelines, struct timeline *partner,
                                int64_t from_ns, int64_t to_ns)
{
    uint32_t entry = timeline_segment_at(partner, to_ns - 1);
    int64_t worked_ns = 0;

    /* Goes back to the call that ends the partner's longest spell of work. */
    for (uint32_t segment = entry, after = NO_SEGMENT, left = SEGMENTS_SEARCHED;
         left-- && partner->starts.items[segment + 1] > from_ns; segment--) {
        if (!region_is_own_doing(timelines_kind_of(timelines, partner, segment))) {
            after = segment;
        } else if (after != NO_SEGMENT) {
            int64_t spell_ns =
                partner->starts.items[after] - MAX(partner->starts.items[segment], from_ns);

            entry = spell_ns > worked_ns ? after : entry;
            worked_ns = MAX(worked_ns, spell_ns);
        }
        if (!segment)
            break;
    }
    int64_t entry_ns = partner->starts.items[entry];

    return 2 * worked_ns > entry_ns - from_ns && worked_ns > 2 * (to_ns - entry_ns)
               ? (struct point){entry_ns, partner->id}
               : NO_POINT;
}

static void take_progress(void *context, const struct letter *letter)
{
    const struct timelines *timelines = ((const struct resolver *)context)->timelines;
    const struct progress_letter *call = letter->data;
    struct timeline *partner =
        timelines->ranks[timelines_index_of_rank(timelines, call->partner)].all.items;

    answer(timelines, letter->sender, call->asker,
           partner ? progress_of(timelines, partner, call->from_ns, call->to_ns) : NO_POINT);
}

static bool is_sent_before(const void *requests, size_t index, int64_t time_ns)
{
    return ((const struct sent_request *)requests)[index].sent_ns < time_ns;
}

static uint32_t segment_that_completes(const struct timeline *timeline, int64_t sent_ns)
{
    const struct sent_request *requests = timeline->sent_requests.items;
    size_t at = lower_bound(requests, 0, timeline->sent_requests.count, sent_ns, is_sent_before);

    return at < timeline->sent_requests.count && requests[at].sent_ns == sent_ns
               ? requests[at].completed_segment
               : NO_SEGMENT;
}

/* A send that was complete before the receive was posted, as an eager one is, did not wait. */
static void add_late_receiver(const struct timelines *timelines, struct timeline *timeline,
                              uint32_t send, const struct message_letter *message)
{
    struct point posting = message->posting;
    uint32_t segment = send;

    if (posting.timeline == NO_TIMELINE || posting.timeline == timeline->id ||
        posting.time_ns <= timeline->starts.items[send])
        return;
    if (timelines_kind_of(timelines, timeline, send) != REGION_BLOCKING_MESSAGE)
        segment = segment_that_awaits(timelines, timeline, send,
                                      segment_that_completes(timeline, message->sent_ns),
                                      posting.time_ns);
    if (segment != NO_SEGMENT && posting.time_ns < timeline->starts.items[segment + 1])
        mail_check(
            timelines->mail,
            ARRAY_PUSH(timeline->overflow, (struct dependency){.segment = segment & SEGMENT_MASK,
                                                               .state = WAIT_LATE_RECEIVER,
                                                               .can_wait = true,
                                                               .arrival_ns = posting.time_ns,
                                                               .cause = posting.timeline}));
}

/* The sender arrives with the call that was under way on one of its threads. */
static void take_message(void *context, const struct letter *letter)
{
    const struct timelines *timelines = ((const struct resolver *)context)->timelines;
    const struct message_letter *message = letter->data;
    const struct rank_timelines *rank =
        &timelines->ranks[timelines_index_of_rank(timelines, message->sender)];
    struct point arrival = NO_POINT;
    struct timeline *sender = NULL;
    uint32_t send = 0;

    if (message->sent_ns == SENT_AFTER_PIECE && rank->all.count)
        arrival = (struct point){timelines->end_ns, rank->all.items->id};
    for (size_t i = 0; message->sent_ns != SENT_AFTER_PIECE && i < rank->all.count; i++) {
        struct timeline *timeline = &rank->all.items[i];
        uint32_t segment = timeline_segment_at(timeline, message->sent_ns);

        if (timelines_kind_of(timelines, timeline, segment) != REGION_WORK &&
            timeline->starts.items[segment] > arrival.time_ns) {
            arrival = (struct point){timeline->starts.items[segment], timeline->id};
            sender = timeline;
            send = segment;
        }
    }
    answer(timelines, letter->sender, message->asker, arrival);
    if (sender)
        add_late_receiver(timelines, sender, send, message);
}

static struct collective_key key_of(const struct timelines *timelines,
                                    const struct dependency *dependency)
{
    return collective_key_of(timelines->series.items[dependency->series].id, &dependency->part);
}

/* These two return whether they wrote a letter. */
static bool announce(const struct timelines *timelines, const struct timeline *timeline,
                     uint32_t index)
{
    const struct dependency *dependency = &timeline->dependencies.items[index];

    if (dependency->form != DEPENDENCY_PART ||
        !(dependency->is_awaited ||
          (dependency->part.may_end_first && call_of(timeline, dependency) != NO_SEGMENT)))
        return false;
    struct collective_key key = key_of(timelines, dependency);
    uint32_t call = call_of(timeline, dependency);

    MAIL_SEND(
        timelines->mail, team_home_of(timelines->mail->team, key.hash), LETTER_ANNOUNCEMENT,
        struct announcement, key,
        {timeline->starts.items[call == NO_SEGMENT ? dependency->segment : call], timeline->id},
        dependency->is_awaited, call != NO_SEGMENT && is_long(timeline, dependency));
    return true;
}

static bool ask(const struct timelines *timelines, const struct timeline *timeline, uint32_t index)
{
    const struct dependency *dependency = &timeline->dependencies.items[index];
    const struct message *message = &dependency->message;
    struct asker asker = {timeline->place, index};
    struct mail *mail = timelines->mail;

    if (dependency->form == DEPENDENCY_RESOLVED)
        return false;
    if (dependency->form == DEPENDENCY_PART) {
        struct collective_key key = key_of(timelines, dependency);

        MAIL_SEND(mail, team_home_of(mail->team, key.hash), LETTER_PART, struct part_letter, key,
                  asker);
        return true;
    }
    int32_t holder = team_member_of(mail->team, message->sender);
    struct point posting = NO_POINT;

    if (message->posted_segment != NO_SEGMENT)
        posting = (struct point){timeline->starts.items[message->posted_segment], timeline->id};
    const int64_t *call_ns = &timeline->starts.items[dependency->segment];
    int64_t from_ns = MAX(call_ns[0], message->sent_ns);

    if (holder < 0 ||
        (dependency->form == DEPENDENCY_PROGRESS && call_ns[1] - from_ns < LONG_CALL_NS)) {
        resolve(timelines, asker, (struct last_arrival){.point = NO_POINT});
        return false;
    }
    if (dependency->form == DEPENDENCY_PROGRESS)
        MAIL_SEND(mail, holder, LETTER_PROGRESS, struct progress_letter, from_ns, call_ns[1],
                  message->sender, asker);
    else
        MAIL_SEND(mail, holder, LETTER_MESSAGE, struct message_letter, message->sent_ns,
                  message->sender, posting, asker);
    return true;
}

ALWAYS_INLINE void write_for_each_dependency(struct resolver *resolver,
                                             bool (*write)(const struct timelines *,
                                                           const struct timeline *, uint32_t))
{
    static letter_handler *const handlers[] = {[LETTER_ANNOUNCEMENT] = take_announcement,
                                               [LETTER_PART] = take_part,
                                               [LETTER_MESSAGE] = take_message,
                                               [LETTER_PROGRESS] = take_progress,
                                               [LETTER_ANSWER] = take_answer,
                                               [LETTER_RUNNER_UP] = take_runner_up};
    const struct timelines *timelines = resolver->timelines;
    size_t written = 0;

    for (size_t place = 0; place < timelines->own.count; place++) {
        const struct timeline *timeline = timelines->own.items[place];

        for (uint32_t i = 0; i < timeline->dependencies.count; i++)
            if (write(timelines, timeline, i) &&
                !timelines_pace_mail(timelines, &written, handlers, resolver))
                return;
    }
    mail_deliver_all(timelines->mail, handlers, resolver);
}

/* It comes last, since resolving goes by the regions that the calls had. */
static void finish_timeline(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->unmatched.count; i++) {
        struct segment_range range = timeline->unmatched.items[i];

        for (uint32_t segment = range.first;
             segment <= range.last && segment < timeline_last_segment(timeline); segment++)
            timeline_set_region(timeline, segment, UNMATCHED_REGION);
    }
    ARRAY_FREE(timeline->unmatched);
    ARRAY_FREE(timeline->signals);
    ARRAY_FREE(timeline->operations);
    ARRAY_FREE(timeline->sent_requests);
}

bool arrivals_resolve(struct timelines *timelines)
{
    struct resolver resolver = {.timelines = timelines};

    write_for_each_dependency(&resolver, announce);
    last_arrivals_close(&resolver.last_arrivals);
    write_for_each_dependency(&resolver, ask);
    last_arrivals_free(&resolver.last_arrivals);
    signals_resolve(timelines);
    for (size_t i = 0; i < timelines->own.count; i++)
        finish_timeline(timelines->own.items[i]);
    return mail_all_are_well(timelines->mail);
}
