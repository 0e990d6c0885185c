#include "trace/pipeline/link.h"

#include "base/hash.h"

enum {
    /* A move spreads one rank further in each pass, and dies out within a few. Only messages of
     * uncertain order can form a cycle, which would go on for ever. */
    PASS_LIMIT = 256,
    WAITING_RECEIVE_LIMIT = 1 << 17
};

uint64_t link_channel(const struct process *process, const struct event *event)
{
    uint64_t key = channel_key(process_comm(process, event->comm)->id,
                               event->kind == EVENT_SEND ? process->rank : event->peer, event->tag,
                               event->flags & EVENT_PARTITIONED);

    /* A message with a number is a channel by itself. */
    return event->flags & EVENT_NUMBERED ? hash_add(key, event->number) : key;
}

uint64_t link_forget_silent_peers(const struct job *job, struct job_rank *rank, int64_t horizon_ns)
{
    return rank->matcher.waiting_receives > WAITING_RECEIVE_LIMIT
               ? matcher_forget_silent_channels(&rank->matcher, horizon_ns - job->slack_ns)
               : 0;
}

/* A send's token is its flow, and a receive's its position plus 1. That of a hidden one is 0. */
static void join(struct job_rank *rank, struct half send, struct half receive)
{
    struct window *window = &rank->window;

    if (!send.token || !receive.token)
        return;
    if (receive.token - 1 < window->dropped_before + window->first) {
        rank->tally.unordered++;
        return;
    }
    size_t index = receive.token - 1 - window->dropped_before;
    struct event *event = &window->events.items[index];
    event->flow = send.token;
    event->flags |= EVENT_HAS_ARROW;
    window->timings.items[index].partner_ns = send.time_ns;
    rank->repair.is_stale |= repair_send_time(rank, index) >= event->time_ns;
}

static void take_send(struct job *job, struct job_rank *rank, const struct note *note)
{
    struct half send = {note->time_ns, note->token}, receive;

    if (window_is_finished(&rank->window) && !rank->matcher.waiting_receives) {
        rank->tally.unmatched++;
        return;
    }
    enum match_result result = matcher_add_send(&rank->matcher, note->key, send, &receive);
    job_check(job, result != MATCH_NO_MEMORY);
    if (result == MATCH_FOUND)
        join(rank, send, receive);
}

static void take_note(struct job *job, struct job_rank *rank, const struct note *note, void *unused)
{
    (void)unused;
    if (note->kind == NOTE_SEND) {
        take_send(job, rank, note);
    } else if (note->kind == NOTE_SEND_MOVED) {
        uint64_t *time_ns = map_insert(&rank->repair.moved_sends, note->key);
        if (job_check(job, time_ns))
            *time_ns = (uint64_t)note->time_ns;
        rank->repair.is_stale = true;
    } else {
        job_check(job, barriers_take_note(rank, note));
    }
}

static void add_receive(struct job *job, struct job_rank *rank, size_t index)
{
    const struct event *event = &rank->window.events.items[index];
    struct half send, receive = {event->time_ns, rank->window.dropped_before + index + 1};

    if (event->flags & EVENT_HIDDEN)
        receive.token = 0;
    enum match_result result = matcher_add_receive(
        &rank->matcher, link_channel(rank->process, event), link_overtaken(event), receive, &send);
    job_check(job, result != MATCH_NO_MEMORY);
    if (result == MATCH_FOUND)
        join(rank, send, receive);
}

static void announce_send(struct job *job, struct job_rank *rank, size_t index)
{
    struct event *event = &rank->window.events.items[index];
    uint64_t channel = link_channel(rank->process, event);

    event->flow = 0;
    if (!(event->flags & EVENT_HIDDEN))
        event->flow =
            ++rank->tally.sends * (uint64_t)job->team->world_size + (uint64_t)rank->process->rank;
    rank->window.timings.items[index].partner_ns = event->time_ns;
    if (event->flags & EVENT_UNSEEN ||
        !notes_post(job,
                    (struct note){channel, event->flow, event->time_ns, event->peer, NOTE_SEND}))
        rank->tally.unmatched++;
    event->flags &= (uint16_t)~EVENT_UNSEEN;
}

static void introduce_fresh_messages(struct job *job, struct job_rank *rank)
{
    const struct event *events = rank->window.events.items;

    for (size_t i = rank->window.fresh, end = rank->window.active; i < end; i++) {
        if (events[i].kind != EVENT_SEND && events[i].kind != EVENT_RECEIVE)
            continue;
        if (job->failed_here)
            return;
        if (events[i].kind == EVENT_SEND)
            announce_send(job, rank, i);
        else
            add_receive(job, rank, i);
    }
}

static void announce_moves(struct job *job, struct job_rank *rank, size_t end)
{
    for (size_t i = rank->window.first; i < end; i++) {
        const struct event *event = &rank->window.events.items[i];
        int64_t *announced_ns = &rank->window.timings.items[i].partner_ns;
        if (event->kind != EVENT_SEND || !event->flow || event->time_ns <= *announced_ns)
            continue;
        *announced_ns = event->time_ns;
        notes_post(job,
                   (struct note){event->flow, 0, event->time_ns, event->peer, NOTE_SEND_MOVED});
    }
}

/* An arrow that still points backwards is left out and counted: viewers would drop it unseen. */
static void finish_receive(struct job_rank *rank, size_t index)
{
    struct event *event = &rank->window.events.items[index];

    event->sent_ns = repair_send_time(rank, index);
    if (event->sent_ns >= event->time_ns) {
        event->flags &= (uint16_t)~EVENT_HAS_ARROW;
        rank->tally.unordered++;
    }
}

static void finish_due_events(struct job *job, struct job_rank *rank, int64_t horizon_ns)
{
    struct tally *tally = &rank->tally;
    const struct event *events = rank->window.events.items;

    for (size_t i = rank->window.first, end = rank->window.due; i < end; i++) {
        const struct event *event = &events[i];
        if (event->kind == EVENT_RECEIVE && event->flags & EVENT_HAS_ARROW)
            finish_receive(rank, i);
        else if (event->kind == EVENT_BARRIER_EXIT && job->has_several_clocks)
            barriers_leave(rank, event);
    }
    repair_commit(rank);
    job_check(job, repair_forget_moves(&rank->repair, horizon_ns));
    job_check(job, barriers_tidy(&rank->barriers, horizon_ns - job->slack_ns));
    tally->unmatched += link_forget_silent_peers(job, rank, horizon_ns);
}

void link_windows(struct job *job, int64_t horizon_ns)
{
    FOR_EACH_RANK(job, rank)
    {
        repair_sweep(job, rank);
        announce_moves(job, rank, rank->window.fresh);
        introduce_fresh_messages(job, rank);
    }
    for (int pass = 0; pass < PASS_LIMIT; pass++) {
        FOR_EACH_RANK(job, rank)
        {
            if (rank->repair.is_stale) {
                repair_sweep(job, rank);
                announce_moves(job, rank, rank->window.active);
            }
            barriers_post_notes(job, rank);
        }
        if (!notes_exchange(job, take_note, NULL))
            break;
    }
    FOR_EACH_RANK(job, rank)
    finish_due_events(job, rank, horizon_ns);
}
