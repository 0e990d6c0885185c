/* A wait is traced in three steps; docs/analysis.md has the reasoning.
 *
 * 1. The waiter asks the late timeline what it did since the two last met.
 * 2. It compares the answer with its own profile. The delay is the late one's excess work, plus the
 *    late one's own waits, which are the upstream waits.
 * 3. It shares its cost among the parts of the delay. The upstream waits inherit their shares.
 *
 * Step 3 is put off until the wait has inherited all that it will, so it happens once. Only earlier
 * waits inherit, so the run is taken in batches from its end, and little is held at a time. */
#include "analysis/delays.h"

#include "analysis/profile.h"
#include "analysis/waits.h"

#include <string.h>

enum {
    /* A waiter that spent a fiftieth of the late rank's time in a region did the same work. */
    SAME_WORK_RATIO = 50,
    WAITS_PER_SAMPLE = 31,
    /* A batch visits every timeline, so it must be large enough to pay for that. */
    BATCH_WAITS_PER_TIMELINE = 4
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
    double cost_per_ns;
    uint32_t late;
};

/* A wait that is being traced, or that has inherited something before its batch. */
struct open_wait {
    struct exact_sum inherited;
    uint32_t shares_due;
    bool is_answered;
    uint32_t first_excess, excess_count;
    int64_t delay_ns;
    struct upstream upstream;
};

/* How far the tracing of a timeline has come. */
struct progress {
    size_t untraced;              /* waits */
    size_t in_batch;              /* the last of those */
    ARRAY(struct open_wait) open; /* from the last untraced wait backwards */
    size_t wait_hint;
};

struct wait_address {
    uint32_t place, wait;
};

struct tracer {
    struct timelines *timelines;
    struct costs *costs;
    struct progress *progress; /* by place */
    struct profile profile;
    ARRAY(int64_t) sampled_ends;        /* of some untraced waits, in order */
    ARRAY(struct region_work) excesses; /* of the waits of this batch */
    ARRAY(struct wait_address) ready;   /* for step 3 */
};

static struct open_wait *open_wait_at(const struct tracer *tracer, uint32_t place, size_t wait)
{
    const struct progress *progress = &tracer->progress[place];

    return &progress->open.items[progress->untraced - 1 - wait];
}

static void ask(const struct tracer *tracer, struct timeline *timeline, uint32_t index)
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
 * circle. Each is told to expect a share. */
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
    if (first == end || !mail_check(tracer->timelines->mail,
                                    ARRAY_EXTEND(progress->open, progress->untraced - first)))
        return;
    for (size_t i = first; i < end; i++)
        open_wait_at(tracer, timeline->place, i)->shares_due++;
    upstream->first = (uint32_t)first;
    upstream->count = (uint32_t)(end - first);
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

static void inherit(struct tracer *tracer, const struct share *share)
{
    const struct timeline *timeline = timelines_find(tracer->timelines, share->late);

    for (uint32_t i = share->upstream.first; i - share->upstream.first < share->upstream.count;
         i++) {
        const struct dependency *wait = &timeline->dependencies.items[i];
        struct open_wait *open = open_wait_at(tracer, timeline->place, i);
        int64_t length_ns = wait_end_ns(timeline, wait) -
                            MAX(wait_begin_ns(timeline, wait), share->upstream.from_ns);

        exact_sum_add(&open->inherited, share->cost_per_ns * (double)length_ns);
        if (!--open->shares_due && open->is_answered)
            mail_check(tracer->timelines->mail,
                       ARRAY_PUSH(tracer->ready, (struct wait_address){timeline->place, i}));
    }
}

static void take_share(void *context, const struct letter *letter)
{
    inherit(context, letter->data);
}

static void charge(struct tracer *tracer, int32_t rank, const struct region_work *excess,
                   double direct_per_ns, double knock_on_per_ns)
{
    struct cost *cost = costs_find_or_add(tracer->costs, rank, excess->region);
    struct exact_sum caused = {0};

    if (!mail_check(tracer->timelines->mail, cost))
        return;
    exact_sum_add(&caused, (direct_per_ns + knock_on_per_ns) * (double)excess->work_ns);
    exact_sum_merge(&cost->caused, caused);
    if (excess->is_same_work)
        exact_sum_merge(&cost->same_work, caused);
    if (knock_on_per_ns > 0)
        exact_sum_add(&cost->knock_on, knock_on_per_ns * (double)excess->work_ns);
}

/* A wait that is not proven, or not on a main timeline, passes on only what it has inherited. */
static void share_out(struct tracer *tracer, struct wait_address address)
{
    const struct timelines *timelines = tracer->timelines;
    const struct timeline *timeline = timelines->own.items[address.place];
    const struct dependency *wait = &timeline->dependencies.items[address.wait];
    const struct open_wait *open = open_wait_at(tracer, address.place, address.wait);
    int64_t length_ns = wait_end_ns(timeline, wait) - wait_begin_ns(timeline, wait);
    double delay_ns = (double)MAX(open->delay_ns, 1);
    double direct = timeline->is_main && wait_is_proven(timelines, length_ns)
                        ? MIN((double)length_ns / delay_ns, 1)
                        : 0;
    double knock_on = exact_sum_value(open->inherited) / delay_ns;
    struct share share = {open->upstream, direct + knock_on, wait->cause};
    int32_t holder = timelines_holder_of(timelines, wait->cause);

    for (uint32_t i = 0; share.cost_per_ns > 0 && i < open->excess_count; i++)
        charge(tracer, timelines_rank_of(timelines, wait->cause),
               &tracer->excesses.items[open->first_excess + i], direct, knock_on);
    if (!share.upstream.count)
        return;
    /* By mail, a chain of waits would take one delivery for each link. */
    if (holder == timelines->mail->team->member)
        inherit(tracer, &share);
    else
        mail_send(timelines->mail, holder, LETTER_SHARE, &share, sizeof share);
}

static void take_answer(void *context, const struct letter *letter)
{
    struct tracer *tracer = context;
    const struct answer *answer = letter->data;
    size_t count = (letter->size - sizeof *answer) / sizeof *answer->works;
    struct timeline *timeline = tracer->timelines->own.items[answer->place];
    struct history own = {timeline,
                          wait_begin_ns(timeline, &timeline->dependencies.items[answer->wait]),
                          answer->wait};
    struct open_wait *open = open_wait_at(tracer, answer->place, answer->wait);
    size_t first = tracer->excesses.count;

    if (!mail_check(tracer->timelines->mail,
                    first + count <= UINT32_MAX && ARRAY_RESERVE(tracer->excesses, first + count)))
        return;
    timeline->segment_hint = timeline->dependencies.items[answer->wait].segment;
    profile_take(&tracer->profile, tracer->timelines, &own, answer->upstream.from_ns);
    open->delay_ns = answer->waited_ns;
    for (const struct region_work *late = answer->works; late < answer->works + count; late++) {
        int64_t own_ns = tracer->profile.work_ns[late->region];

        if (late->work_ns <= own_ns)
            continue;
        open->delay_ns += late->work_ns - own_ns;
        tracer->excesses.items[tracer->excesses.count++] = (struct region_work){
            late->region, own_ns > late->work_ns / SAME_WORK_RATIO, late->work_ns - own_ns};
    }
    open->first_excess = (uint32_t)first;
    open->excess_count = (uint32_t)(tracer->excesses.count - first);
    open->upstream = answer->upstream;
    open->is_answered = true;
    if (!open->shares_due) {
        share_out(tracer, (struct wait_address){answer->place, answer->wait});
        tracer->excesses.count = first;
    }
}

static void open_batch(struct tracer *tracer, struct timeline *timeline, int64_t from_ns)
{
    struct progress *progress = &tracer->progress[timeline->place];
    size_t first = progress->untraced;

    while (first && wait_end_ns(timeline, &timeline->dependencies.items[first - 1]) >= from_ns)
        ask(tracer, timeline, (uint32_t)--first);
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

/* Traces the waits that end at `from_ns` or later. */
static void trace_batch(struct tracer *tracer, int64_t from_ns)
{
    static letter_handler *const handlers[] = {[LETTER_QUESTION] = take_question,
                                               [LETTER_ANSWER] = take_answer,
                                               [LETTER_SHARE] = take_share};
    const struct timelines *timelines = tracer->timelines;

    tracer->excesses.count = 0;
    for (size_t i = 0; i < timelines->own.count; i++)
        open_batch(tracer, timelines->own.items[i], from_ns);
    while (mail_deliver(timelines->mail, handlers, tracer))
        while (tracer->ready.count)
            share_out(tracer, tracer->ready.items[--tracer->ready.count]);
    for (size_t i = 0; !timelines->mail->failed && i < timelines->own.count; i++)
        close_batch(&tracer->progress[i]);
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static bool start(struct tracer *tracer)
{
    const struct timelines *timelines = tracer->timelines;
    size_t next = 0;

    tracer->progress = calloc(timelines->own.count + 1, sizeof *tracer->progress);
    if (!tracer->progress || !profile_start(&tracer->profile, timelines))
        return false;
    for (size_t i = 0; i < timelines->own.count; i++) {
        const struct timeline *timeline = timelines->own.items[i];

        tracer->progress[i].untraced = timeline->wait_count;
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
    size_t samples =
        MAX((size_t)LETTERS_PER_DELIVERY, BATCH_WAITS_PER_TIMELINE * tracer->timelines->own.count) /
        WAITS_PER_SAMPLE;
    const int64_t *ends = tracer->sampled_ends.items;
    size_t *count = &tracer->sampled_ends.count;

    while (*count && ends[*count - 1] >= to_ns)
        --*count;
    return *count > samples ? ends[*count - samples] : INT64_MIN;
}

bool delays_trace(struct timelines *timelines, struct costs *costs)
{
    struct tracer tracer = {.timelines = timelines, .costs = costs};
    bool is_started = mail_check(timelines->mail, start(&tracer));

    for (int64_t from_ns = INT64_MAX; from_ns != INT64_MIN;) {
        from_ns = propose_batch(&tracer, from_ns);
        if (!mail_maximum(timelines->mail, &from_ns, 1) || !is_started)
            break;
        trace_batch(&tracer, from_ns);
    }
    for (size_t i = 0; tracer.progress && i < timelines->own.count; i++)
        ARRAY_FREE(tracer.progress[i].open);
    free(tracer.progress);
    profile_free(&tracer.profile);
    ARRAY_FREE(tracer.sampled_ends);
    ARRAY_FREE(tracer.excesses);
    ARRAY_FREE(tracer.ready);
    return mail_all_are_well(timelines->mail);
}
