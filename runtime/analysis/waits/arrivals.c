/* Each dependency asks the member that knows its arrival. For a message, that is the member that
 * holds the sender. For a collective, it is the collective's home, a member that is chosen by a
 * hash, and to which the awaited parts have first announced themselves. */
#include "analysis/waits/arrivals.h"

#include "analysis/waits/last_arrivals.h"
#include "analysis/waits/parts.h"
#include "analysis/waits/senders.h"
#include "analysis/waits/signals.h"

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
        part_resolve(timelines, timeline, dependency, &last);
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

static void take_progress(void *context, const struct letter *letter)
{
    const struct timelines *timelines = ((const struct resolver *)context)->timelines;
    const struct progress_letter *call = letter->data;
    struct timeline *partner =
        timelines->ranks[timelines_index_of_rank(timelines, call->partner)].all.items;

    answer(timelines, letter->sender, call->asker,
           partner ? senders_find_progress(timelines, partner, call->from_ns, call->to_ns)
                   : NO_POINT);
}

static void take_message(void *context, const struct letter *letter)
{
    const struct timelines *timelines = ((const struct resolver *)context)->timelines;
    const struct message_letter *message = letter->data;

    answer(timelines, letter->sender, message->asker,
           senders_find(timelines, message->sender, message->sent_ns, message->posting));
}

static struct collective_key key_of(const struct timelines *timelines,
                                    const struct dependency *dependency)
{
    return collective_key_of(timelines->series.items[dependency->series].id, &dependency->part);
}

static int32_t home_of(const struct timelines *timelines, const struct dependency *dependency,
                       struct collective_key key)
{
    return team_home_of_shared(timelines->mail->team, key.hash,
                               timelines->series.items[dependency->series].has_all_ranks);
}

/* These two return whether they wrote a letter. */
static bool announce(const struct timelines *timelines, const struct timeline *timeline,
                     uint32_t index)
{
    const struct dependency *dependency = &timeline->dependencies.items[index];

    if (dependency->form != DEPENDENCY_PART ||
        !(dependency->is_awaited ||
          (dependency->part.may_end_first && part_call(timeline, dependency) != NO_SEGMENT)))
        return false;
    struct collective_key key = key_of(timelines, dependency);
    uint32_t call = part_call(timeline, dependency);

    MAIL_SEND(
        timelines->mail, home_of(timelines, dependency, key), LETTER_ANNOUNCEMENT,
        struct announcement, key,
        {timeline->starts.items[call == NO_SEGMENT ? dependency->segment : call], timeline->id},
        dependency->is_awaited, call != NO_SEGMENT && part_is_long(timeline, dependency));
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

        MAIL_SEND(mail, home_of(timelines, dependency, key), LETTER_PART, struct part_letter, key,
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
