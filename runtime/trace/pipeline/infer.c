#include "trace/pipeline/infer.h"

#include "base/hash.h"
#include "trace/clocks/clock_graph.h"
#include "trace/pipeline/common_ends.h"
#include "trace/pipeline/link.h"

enum {
    SHORTEST_PERIOD_NS = 25000000,
    /* A change of this much from one period to the next blurs the limits of both. */
    STEADY_CHANGE_NS = 10000
};

/* No real delay comes near this, and sums along a path of them cannot overflow. */
#define DELAY_LIMIT_NS (INT64_C(1) << 52)

/* Someone who wants to hear the limits of a clock. */
struct request_for_limits {
    uint64_t clock;
    int64_t member;
};

struct inference {
    struct job *job;
    int64_t period_ns;
    struct clock_graph seen;   /* by this member */
    struct clock_graph merged; /* on member 0 */
    ARRAY(struct request_for_limits) requests;
    ARRAY(struct clock_limits) answers;
    struct map answer_numbers; /* by clock */
    int64_t changed_much;
};

static void observe_delay(void *context, uint64_t from_clock, uint64_t to_clock, int64_t time_ns,
                          int64_t delay_ns)
{
    struct inference *inference = context;

    if (from_clock == to_clock || llabs(delay_ns) > DELAY_LIMIT_NS)
        return;
    struct clock_edge *edge = clock_graph_edge(&inference->seen, from_clock, to_clock);
    int64_t period = (time_ns - inference->job->origin_ns) / inference->period_ns;
    period = MAX(MIN(period, CLOCK_PERIODS - 1), 0);
    if (edge)
        edge->delay_ns[period] = MIN(edge->delay_ns[period], delay_ns);
}

/* A send's token is its clock. A receive's is whether its time can be trusted. */
static void observe(struct inference *inference, const struct job_rank *rank, struct half send,
                    struct half receive)
{
    if (receive.token)
        observe_delay(inference, send.token, rank->process->clock_id, receive.time_ns,
                      receive.time_ns - send.time_ns);
}

static void take_send(struct job *job, struct job_rank *rank, const struct note *note,
                      void *inference)
{
    struct half send = {note->time_ns, note->token}, receive;

    if (window_is_finished(&rank->window) && !rank->matcher.waiting_receives)
        return;
    enum match_result result = matcher_add_send(&rank->matcher, note->key, send, &receive);
    job_check(job, result != MATCH_NO_MEMORY);
    if (result == MATCH_FOUND)
        observe(inference, rank, send, receive);
}

static void add_half(struct inference *inference, struct job_rank *rank, const struct event *event,
                     uint64_t channel, int32_t peer)
{
    struct half send, receive = {event->time_ns, !(event->flags & EVENT_UNSEEN)};

    if (event->kind == EVENT_SEND || event->kind == EVENT_BARRIER_ENTER) {
        notes_post(inference->job, (struct note){channel, rank->process->clock_id, event->time_ns,
                                                 peer, NOTE_SEND});
        return;
    }
    enum match_result result =
        matcher_add_receive(&rank->matcher, channel, link_overtaken(event), receive, &send);
    job_check(inference->job, result != MATCH_NO_MEMORY);
    if (result == MATCH_FOUND)
        observe(inference, rank, send, receive);
}

/* A barrier counts as a message each way between neighbours in its tree. */
static void add_barrier(struct inference *inference, struct job_rank *rank,
                        const struct event *event)
{
    const struct process *process = rank->process;
    uint64_t key = barrier_key(process, event);

    for (int32_t neighbour = -1; neighbour < BARRIER_FAN; neighbour++) {
        int32_t peer = neighbour < 0 ? barrier_parent(process, event->comm)
                                     : barrier_child(process, event->comm, neighbour);
        int32_t sender = event->kind == EVENT_BARRIER_ENTER ? process->rank : peer;
        if (team_member_of(inference->job->team, peer) >= 0)
            add_half(inference, rank, event, hash_add(key, (uint64_t)sender), peer);
    }
}

static void observe_all_traffic(struct inference *inference)
{
    struct job *job = inference->job;
    struct common_ends ends = {.job = job, .observe = observe_delay, .context = inference};
    int64_t horizon_ns;

    while (windows_advance(job, &horizon_ns)) {
        FOR_EACH_RANK(job, rank)
        {
            for (size_t i = rank->window.fresh; i < rank->window.active && !job->failed_here; i++) {
                const struct event *event = &rank->window.events.items[i];
                if (event->kind == EVENT_SEND || event->kind == EVENT_RECEIVE)
                    add_half(inference, rank, event, link_channel(rank->process, event),
                             event->peer);
                else if ((event->kind == EVENT_BARRIER_ENTER ||
                          event->kind == EVENT_BARRIER_EXIT) &&
                         !(event->flags & EVENT_ENDS_TOGETHER))
                    add_barrier(inference, rank, event);
                else if (event->kind == EVENT_BARRIER_EXIT)
                    common_ends_add(&ends, rank, event);
            }
        }
        notes_exchange(job, take_send, inference);
        common_ends_exchange(&ends, false);
        FOR_EACH_RANK(job, rank)
        link_forget_silent_peers(job, rank, horizon_ns);
    }
    common_ends_exchange(&ends, true);
    common_ends_free(&ends);
    FOR_EACH_RANK(job, rank)
    {
        window_free(&rank->window);
        matcher_free(&rank->matcher);
        rank->reader->rewind(rank->reader);
    }
    job_check(job, !inference->seen.out_of_memory);
}

static void take_edge_or_request(void *context, const struct parcel *parcel)
{
    struct inference *inference = context;

    if (parcel->size != sizeof(struct clock_edge)) {
        struct request_for_limits request = {*(const uint64_t *)parcel->data, parcel->member};
        job_check(inference->job, ARRAY_PUSH(inference->requests, request));
        return;
    }
    const struct clock_edge *seen = parcel->data;
    struct clock_edge *edge = clock_graph_edge(&inference->merged, seen->from, seen->to);
    for (size_t period = 0; edge && period < CLOCK_PERIODS; period++)
        edge->delay_ns[period] = MIN(edge->delay_ns[period], seen->delay_ns[period]);
}

static void adopt_limits(struct inference *inference, struct job_rank *rank,
                         const struct clock_limits *limits)
{
    int64_t previous_ns = NO_TIME;

    rank->inferred_markers.count = 0;
    for (int64_t period = 0; period < CLOCK_PERIODS; period++) {
        int64_t low_ns = MIN(limits->low_ns[period], limits->high_ns[period]);
        int64_t high_ns = MAX(limits->low_ns[period], limits->high_ns[period]);
        if (low_ns == -NO_BOUND_NS && high_ns == NO_BOUND_NS)
            continue;

        int64_t middle_ns =
            inference->job->origin_ns + period * inference->period_ns + inference->period_ns / 2;
        int64_t offset_ns = 0;
        for (int step = 0; step < 4; step++)
            offset_ns = clock_model_offset(&rank->clock, middle_ns - offset_ns);
        struct marker marker = {middle_ns - offset_ns,
                                low_ns == -NO_BOUND_NS ? low_ns : low_ns + offset_ns,
                                high_ns == NO_BOUND_NS ? high_ns : high_ns + offset_ns};
        job_check(inference->job, ARRAY_PUSH(rank->inferred_markers, marker));

        int64_t needed_ns = MAX(low_ns, MIN(high_ns, 0));
        inference->changed_much |=
            previous_ns != NO_TIME && llabs(needed_ns - previous_ns) > STEADY_CHANGE_NS;
        previous_ns = needed_ns;
    }
}

static void take_limits(void *context, const struct parcel *parcel)
{
    struct inference *inference = context;
    const struct clock_limits *limits = parcel->data;

    if (map_find(&inference->answer_numbers, limits->clock) ||
        !job_check(inference->job, ARRAY_PUSH(inference->answers, *limits)))
        return;
    uint64_t *number = map_insert(&inference->answer_numbers, limits->clock);
    if (job_check(inference->job, number))
        *number = inference->answers.count - 1;
}

static void adopt_answers(struct inference *inference)
{
    FOR_EACH_RANK(inference->job, rank)
    {
        const uint64_t *number = map_find(&inference->answer_numbers, rank->process->clock_id);
        if (number && !rank->is_reference)
            adopt_limits(inference, rank, &inference->answers.items[*number]);
    }
}

/* Member 0 solves for all, so that ranks which share a clock get the very same markers. */
static void solve(struct inference *inference)
{
    struct job *job = inference->job;
    ARRAY(struct parcel) parcels = {0};

    for (size_t i = 0; i < inference->seen.edges.count; i++)
        job_check(job, ARRAY_PUSH(parcels, (struct parcel){0, &inference->seen.edges.items[i],
                                                           sizeof(struct clock_edge)}));
    FOR_EACH_RANK(job, rank)
    if (rank == job->ranks || rank[-1].process->clock_id != rank->process->clock_id)
        job_check(job, ARRAY_PUSH(parcels, (struct parcel){0, &rank->process->clock_id,
                                                           sizeof rank->process->clock_id}));
    job_exchange(job, &(struct exchange){parcels.items, parcels.count, take_edge_or_request,
                                         inference, NULL, 0});

    clock_graph_solve(&inference->merged);
    job_check(job, !inference->merged.out_of_memory);
    parcels.count = 0;
    for (size_t i = 0; i < inference->requests.count; i++) {
        const struct request_for_limits *request = &inference->requests.items[i];
        const struct clock_limits *limits = clock_graph_limits(&inference->merged, request->clock);
        if (limits)
            job_check(job, ARRAY_PUSH(parcels, (struct parcel){(int32_t)request->member, limits,
                                                               sizeof *limits}));
    }
    job_exchange(job,
                 &(struct exchange){parcels.items, parcels.count, take_limits, inference, NULL, 0});
    ARRAY_FREE(parcels);
}

bool infer_markers(struct job *job, bool *changed_much)
{
    struct inference inference = {
        .job = job,
        .seen.reference = job->reference_clock,
        .merged.reference = job->reference_clock,
        .period_ns = MAX((job->end_ns - job->origin_ns) / CLOCK_PERIODS + 1, SHORTEST_PERIOD_NS),
    };

    observe_all_traffic(&inference);
    solve(&inference);
    adopt_answers(&inference);
    clock_graph_free(&inference.seen);
    clock_graph_free(&inference.merged);
    ARRAY_FREE(inference.requests);
    ARRAY_FREE(inference.answers);
    map_free(&inference.answer_numbers);
    job_agree(job, &inference.changed_much, 1);
    *changed_much = inference.changed_much;
    return !job->failed;
}
