/* A wait is traced in three steps; docs/analysis.md has the reasoning.
 *
 * 1. The waiter asks the late timeline what it did since the two last met.
 * 2. It compares the answer with its own profile. The delay is the late one's excess work, plus the
 *    late one's own waits, which are the upstream waits.
 * 3. It shares its cost among the parts of the delay. The upstream waits inherit their shares.
 *
 * The first round does that for the waits' own lengths, timeline by timeline, which suits the
 * cache. The second does it for what the heirs have inherited. There, step 3 is put off until a
 * wait has inherited all that it will. Only earlier waits inherit, so that round takes the run in
 * batches from its end, and holds little at a time. */
#include "analysis/waits/delays.h"

#include "analysis/waits/profile.h"
#include "analysis/waits/waits.h"

#include <string.h>

enum {
    /* A waiter that spent a fiftieth of the late rank's time in a region did the same work. */
    SAME_WORK_RATIO = 50,
    WAITS_PER_SAMPLE = 31,
    /* A batch visits every timeline that has heirs, so it must be large enough to pay for that. */
    BATCH_WAITS_PER_TIMELINE = 16
};

enum letter_kind {
    LETTER_QUESTION,
    LETTER_ANSWER,
    LETTER_SHARE
};

struct question {
    int64_t arrival_ns, met_ns, wait_end_ns;
    uint64_t group_id;
    uint32_t late, waiter; /* ids */
    uint32_t place, wait;  /* of the waiter */
};

/* Some consecutive waits of a late timeline, as far as they lie after `from_ns`. */
struct upstream {
    int64_t from_ns;
    uint32_t first, count;
};

struct region_work {
    uint32_t region;
    bool is_same_work;
    int64_t work_ns;
};

struct answer {
    uint32_t place, wait;
    struct upstream upstream;
    int64_t waited_ns;
    struct region_work works[];
};

struct share {
    struct upstream upstream;
    double cost_per_ns; /* in cost units */
    uint32_t late;
};

/* What step 2 finds. */
struct delay {
    int64_t length_ns;
    uint32_t first_excess, excess_count;
    struct upstream upstream;
};

/* In the second round: a wait of the batch, or an earlier one that expects a share from it. */
struct open_wait {
    uint32_t shares_due;
    bool has_delay;
    struct delay delay;
};

/* How far the tracing of a timeline has come. */
struct progress {
    /* By wait, or NULL while none has. A wait that can inherit is an heir, and has at least 1. */
    cost_units *inherited;
    size_t wait_hint;

    /* The second round */
    size_t untraced;              /* waits */
    size_t in_batch;              /* the last of those */
    ARRAY(struct open_wait) open; /* from the last untraced wait backwards */
};

struct wait_address {
    uint32_t place, wait;
};

struct tracer {
    struct timelines *timelines;
    struct costs *costs;
    struct progress *progress; /* by place */
    struct profile profile;
    ARRAY(struct region_work) excesses; /* of the delays that are held */
    ARRAY(struct timeline *) with_heirs;

    bool is_second_round;
    ARRAY(int64_t) sampled_ends;      /* of some untraced waits, in order */
    ARRAY(struct wait_address) ready; /* for step 3 */
};

static struct open_wait *open_wait_at(const struct tracer *tracer, uint32_t place, size_t wait)
{
    const struct progress *progress = &tracer->progress[place];

    return &progress->open.items[progress->untraced - 1 - wait];
}

/* Returns whether the wait has a length, without which there is nothing to ask. */
static bool ask(const struct tracer *tracer, struct timeline *timeline, uint32_t index)
{
    const struct timelines *timelines = tracer->timelines;
    const struct dependency *wait = &timeline->dependencies.items[index];
    struct history own = {timeline, wait_begin_ns(timeline, wait), index};
    int64_t end_ns = wait_end_ns(timeline, wait);
    uint64_t group_id = wait->synchronises ? timelines->series.items[wait->series].group_id : 0;

    if (end_ns > own.to_ns)
        MAIL_SEND(timelines->mail, timelines_holder_of(timelines, wait->cause), LETTER_QUESTION,
                  struct question, wait->arrival_ns,
                  history_last_meeting_ns(timelines, &own, wait->cause, group_id,
                                          timeline->starts.items[0]),
                  end_ns, group_id, wait->cause, timeline->id, timeline->place, index);
    return end_ns > own.to_ns;
}

/* A wait that is still going on when the timeline arrives did not keep it from arriving. */
static struct history history_until(struct tracer *tracer, struct timeline *timeline, int64_t to_ns)
{
    size_t *hint = &tracer->progress[timeline->place].wait_hint;
    size_t count = *hint = waits_begun_before(timeline, to_ns, *hint);

    count -= count && wait_end_ns(timeline, &timeline->dependencies.items[count - 1]) > to_ns;
    return (struct history){timeline, to_ns, count};
}

/* Only waits that end before the one at hand inherit, since clock error can make waits form a
 * circle. */
static void find_upstream(struct tracer *tracer, const struct history *late, int64_t before_ns,
                          struct upstream *upstream)
{
    const struct timeline *timeline = late->timeline;
    const struct dependency *waits = timeline->dependencies.items;
    struct progress *progress = &tracer->progress[timeline->place];
    size_t end = late->wait_count;

    while (end && wait_end_ns(timeline, &waits[end - 1]) >= before_ns)
        end--;
    size_t first = end;

    while (first && wait_end_ns(timeline, &waits[first - 1]) > upstream->from_ns)
        first--;
    upstream->first = (uint32_t)first;
    upstream->count = (uint32_t)(end - first);
    if (first == end || !tracer->is_second_round ||
        !mail_check(tracer->timelines->mail,
                    ARRAY_EXTEND(progress->open, progress->untraced - first)))
        return;
    for (size_t i = first; i < end; i++)
        open_wait_at(tracer, timeline->place, i)->shares_due++;
}

static void take_question(void *context, const struct letter *letter)
{
    struct tracer *tracer = context;
    const struct timelines *timelines = tracer->timelines;
    const struct profile *profile = &tracer->profile;
    const struct question *question = letter->data;
    struct history late =
        history_until(tracer, timelines_find(timelines, question->late), question->arrival_ns);
    struct upstream upstream = {.from_ns =
                                    history_last_meeting_ns(timelines, &late, question->waiter,
                                                            question->group_id, question->met_ns)};
    int64_t waited_ns = profile_take(&tracer->profile, timelines, &late, upstream.from_ns);

    if (waited_ns)
        find_upstream(tracer, &late, question->wait_end_ns, &upstream);
    struct answer *answer =
        mail_write(timelines->mail, letter->sender, LETTER_ANSWER,
                   sizeof *answer + profile->region_count * sizeof(struct region_work));

    if (!answer)
        return;
    *answer = (struct answer){question->place, question->wait, upstream, waited_ns};
    for (size_t i = 0; i < profile->region_count; i++)
        answer->works[i] = (struct region_work){.region = profile->regions[i],
                                                .work_ns = profile->work_ns[profile->regions[i]]};
}

static cost_units in_units(double cost_per_ns, int64_t length_ns)
{
    return (cost_units)(cost_per_ns * (double)length_ns + 0.5);
}

static void inherit(struct tracer *tracer, const struct share *share)
{
    struct timeline *timeline = timelines_find(tracer->timelines, share->late);
    struct progress *progress = &tracer->progress[timeline->place];
    struct mail *mail = tracer->timelines->mail;

    if (!progress->inherited && !mail_check(mail, (progress->inherited = calloc(
                                                       timeline->wait_count, sizeof(cost_units))) &&
                                                      ARRAY_PUSH(tracer->with_heirs, timeline)))
        return;
    for (uint32_t i = share->upstream.first; i < share->upstream.first + share->upstream.count;
         i++) {
        const struct dependency *wait = &timeline->dependencies.items[i];
        int64_t length_ns = wait_end_ns(timeline, wait) -
                            MAX(wait_begin_ns(timeline, wait), share->upstream.from_ns);
        struct open_wait *open =
            tracer->is_second_round ? open_wait_at(tracer, timeline->place, i) : NULL;

        progress->inherited[i] += in_units(share->cost_per_ns, length_ns) ?: 1;
        if (open && !--open->shares_due && open->has_delay)
            mail_check(mail, ARRAY_PUSH(tracer->ready, (struct wait_address){timeline->place, i}));
    }
}

static void take_share(void *context, const struct letter *letter)
{
    inherit(context, letter->data);
}

static void charge(struct tracer *tracer, int32_t rank, const struct region_work *excess,
                   double cost_per_ns)
{
    struct cost *cost = costs_find_or_add(tracer->costs, rank, excess->region);
    cost_units caused = in_units(cost_per_ns, excess->work_ns);

    if (!mail_check(tracer->timelines->mail, cost))
        return;
    cost->caused += caused;
    cost->same_work += excess->is_same_work ? caused : 0;
    cost->knock_on += tracer->is_second_round ? caused : 0;
}

/* What a wait costs in this round. Its own length counts if it is proven and on a main timeline,
 * and only as far as the delay explains it. */
static double cost_of(const struct tracer *tracer, struct wait_address address, int64_t delay_ns)
{
    const struct timeline *timeline = tracer->timelines->own.items[address.place];
    const struct dependency *wait = &timeline->dependencies.items[address.wait];
    int64_t length_ns = wait_end_ns(timeline, wait) - wait_begin_ns(timeline, wait);

    if (tracer->is_second_round)
        return (double)tracer->progress[address.place].inherited[address.wait];
    return timeline->is_main && wait_is_proven(tracer->timelines, length_ns)
               ? (double)MIN(length_ns, delay_ns) * tracer->costs->units_per_ns
               : 0;
}

static void share_out(struct tracer *tracer, struct wait_address address, const struct delay *delay)
{
    const struct timelines *timelines = tracer->timelines;
    uint32_t late = timelines->own.items[address.place]->dependencies.items[address.wait].cause;
    double cost = cost_of(tracer, address, delay->length_ns);
    struct share share = {delay->upstream, cost / (double)MAX(delay->length_ns, 1), late};
    int32_t holder = timelines_holder_of(timelines, late);

    for (uint32_t i = 0; cost > 0 && i < delay->excess_count; i++)
        charge(tracer, timelines_rank_of(timelines, late),
               &tracer->excesses.items[delay->first_excess + i], share.cost_per_ns);
    if (!share.upstream.count)
        return;
    /* By mail, a chain of waits would take one delivery for each link. */
    if (holder == timelines->mail->team->member)
        inherit(tracer, &share);
    else
        MAIL_SEND(timelines->mail, holder, LETTER_SHARE, struct share, share.upstream,
                  share.cost_per_ns, late);
}

/* There is room for the excesses. */
static struct delay find_delay(struct tracer *tracer, const struct answer *answer, size_t count)
{
    struct timeline *timeline = tracer->timelines->own.items[answer->place];
    const struct dependency *wait = &timeline->dependencies.items[answer->wait];
    struct history own = {timeline, wait_begin_ns(timeline, wait), answer->wait};
    struct delay delay = {answer->waited_ns, (uint32_t)tracer->excesses.count, 0, answer->upstream};

    timeline->segment_hint = wait->segment;
    profile_take(&tracer->profile, tracer->timelines, &own, answer->upstream.from_ns);
    for (const struct region_work *late = answer->works; late < answer->works + count; late++) {
        int64_t own_ns = tracer->profile.work_ns[late->region];

        if (late->work_ns <= own_ns)
            continue;
        delay.length_ns += late->work_ns - own_ns;
        tracer->excesses.items[delay.first_excess + delay.excess_count++] = (struct region_work){
            late->region, own_ns > late->work_ns / SAME_WORK_RATIO, late->work_ns - own_ns};
    }
    return delay;
}

static void take_answer(void *context, const struct letter *letter)
{
    struct tracer *tracer = context;
    const struct answer *answer = letter->data;
    size_t count = (letter->size - sizeof *answer) / sizeof *answer->works;
    size_t room = tracer->excesses.count + count;
    struct open_wait *open =
        tracer->is_second_round ? open_wait_at(tracer, answer->place, answer->wait) : NULL;

    if (!mail_check(tracer->timelines->mail,
                    room <= UINT32_MAX && ARRAY_RESERVE(tracer->excesses, room)))
        return;
    struct delay delay = find_delay(tracer, answer, count);

    if (open && open->shares_due) {
        *open = (struct open_wait){open->shares_due, true, delay};
        tracer->excesses.count += delay.excess_count;
    } else {
        share_out(tracer, (struct wait_address){answer->place, answer->wait}, &delay);
    }
}

static letter_handler *const handlers[] = {
    [LETTER_QUESTION] = take_question, [LETTER_ANSWER] = take_answer, [LETTER_SHARE] = take_share};

static void trace_lengths(struct tracer *tracer)
{
    const struct timelines *timelines = tracer->timelines;
    size_t asked = 0;

    for (size_t place = 0; place < timelines->own.count; place++)
        for (uint32_t i = 0; i < timelines->own.items[place]->wait_count; i++)
            if (ask(tracer, timelines->own.items[place], i) &&
                !timelines_pace_mail(timelines, &asked, handlers, tracer))
                return;
    mail_deliver_all(timelines->mail, handlers, tracer);
}

static void open_batch(struct tracer *tracer, struct timeline *timeline, int64_t from_ns)
{
    struct progress *progress = &tracer->progress[timeline->place];
    size_t first = progress->untraced;

    while (first && wait_end_ns(timeline, &timeline->dependencies.items[first - 1]) >= from_ns)
        if (progress->inherited[--first])
            ask(tracer, timeline, (uint32_t)first);
    progress->in_batch = progress->untraced - first;
    mail_check(tracer->timelines->mail, ARRAY_EXTEND(progress->open, progress->in_batch));
}

static void close_batch(struct progress *progress)
{
    if (!progress->in_batch)
        return;
    progress->untraced -= progress->in_batch;
    progress->open.count -= progress->in_batch;
    memmove(progress->open.items, progress->open.items + progress->in_batch,
            progress->open.count * sizeof(struct open_wait));
}

/* Traces the heirs that end at `from_ns` or later. */
static void trace_batch(struct tracer *tracer, int64_t from_ns)
{
    struct mail *mail = tracer->timelines->mail;

    tracer->excesses.count = 0;
    for (size_t i = 0; i < tracer->with_heirs.count; i++)
        open_batch(tracer, tracer->with_heirs.items[i], from_ns);
    while (mail_deliver(mail, handlers, tracer))
        while (tracer->ready.count && !mail->failed_here) {
            struct wait_address heir = tracer->ready.items[--tracer->ready.count];

            share_out(tracer, heir, &open_wait_at(tracer, heir.place, heir.wait)->delay);
        }
    for (size_t i = 0; !mail->failed && i < tracer->with_heirs.count; i++)
        close_batch(&tracer->progress[tracer->with_heirs.items[i]->place]);
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* It samples all waits of the timelines with heirs, since a batch holds a place for each. */
static bool sample_ends(struct tracer *tracer)
{
    size_t next = 0;

    for (size_t i = 0; i < tracer->with_heirs.count; i++) {
        const struct timeline *timeline = tracer->with_heirs.items[i];

        tracer->progress[timeline->place].untraced = timeline->wait_count;
        for (; next < timeline->wait_count; next += WAITS_PER_SAMPLE)
            if (!ARRAY_PUSH(tracer->sampled_ends,
                            wait_end_ns(timeline, &timeline->dependencies.items[next])))
                return false;
        next -= timeline->wait_count;
    }
    if (tracer->sampled_ends.count)
        qsort(tracer->sampled_ends.items, tracer->sampled_ends.count, sizeof(int64_t),
              compare_times);
    return true;
}

/* Where a batch of the right size for this member starts, if the last one started at `to_ns`. */
static int64_t propose_batch(struct tracer *tracer, int64_t to_ns)
{
    size_t samples = MAX(tracer->timelines->letters_per_delivery,
                         BATCH_WAITS_PER_TIMELINE * tracer->with_heirs.count) /
                     WAITS_PER_SAMPLE;
    const int64_t *ends = tracer->sampled_ends.items;
    size_t *count = &tracer->sampled_ends.count;

    while (*count && ends[*count - 1] >= to_ns)
        --*count;
    return *count > samples ? ends[*count - samples] : INT64_MIN;
}

static void trace_inheritances(struct tracer *tracer)
{
    struct mail *mail = tracer->timelines->mail;

    tracer->is_second_round = true;
    mail_check(mail, sample_ends(tracer));
    for (int64_t from_ns = INT64_MAX; from_ns != INT64_MIN;) {
        from_ns = propose_batch(tracer, from_ns);
        if (!mail_maximum(mail, &from_ns, 1))
            return;
        trace_batch(tracer, from_ns);
    }
}

bool delays_trace(struct timelines *timelines, struct costs *costs)
{
    struct tracer tracer = {.timelines = timelines,
                            .costs = costs,
                            .progress = calloc(timelines->own.count + 1, sizeof *tracer.progress)};

    mail_check(timelines->mail, tracer.progress && profile_start(&tracer.profile, timelines));
    if (mail_all_are_well(timelines->mail) && tracer.progress) {
        trace_lengths(&tracer);
        trace_inheritances(&tracer);
    }
    for (size_t i = 0; tracer.progress && i < timelines->own.count; i++) {
        free(tracer.progress[i].inherited);
        ARRAY_FREE(tracer.progress[i].open);
    }
    free(tracer.progress);
    profile_free(&tracer.profile);
    ARRAY_FREE(tracer.excesses);
    ARRAY_FREE(tracer.with_heirs);
    ARRAY_FREE(tracer.sampled_ends);
    ARRAY_FREE(tracer.ready);
    return mail_all_are_well(timelines->mail);
}
