#include "trace/pipeline/link.h"

enum {
    /* A move spreads one rank further in each pass, and dies out within a few. Only messages of
     * uncertain order can form a cycle, which would go on for ever. */
    PASS_LIMIT = 256,
    WAITING_RECEIVE_LIMIT = 1 << 17
};

uint64_t link_channel(const struct process *process, const struct event *event)
{
    return channel_key(process_comm(process, event->comm)->id,
                       event->kind == EVENT_SEND ? process->rank : event->peer, event->tag,
                       event->flags & EVENT_PARTITIONED);
}

uint64_t link_forget_silent_peers(const struct job *job, struct lane *lane, int64_t horizon_ns)
{
    return lane->matcher.waiting_receives > WAITING_RECEIVE_LIMIT
               ? matcher_forget_silent_channels(&lane->matcher, horizon_ns - job->slack_ns)
               : 0;
}

/* A send's token is its flow, and a receive's its position plus 1. That of a hidden one is 0. */
static void join(struct lane *lane, struct half send, struct half receive)
{
    struct window *window = &lane->window;

    if (!send.token || !receive.token)
        return;
    if (receive.token - 1 < window->dropped_before + window->first) {
        lane->tally.unordered++;
        return;
    }
    size_t index = receive.token - 1 - window->dropped_before;
    struct event *event = &window->events.items[index];
    event->flow = send.token;
    event->flags |= EVENT_HAS_ARROW;
    window->timings.items[index].partner_ns = send.time_ns;
    lane->repair.is_stale |= repair_send_time(lane, index) >= event->time_ns;
}

static void take_send(struct job *job, struct lane *lane, const struct note *note)
{
    struct half send = {note->time_ns, note->token}, receive;

    if (window_is_finished(&lane->window) && !lane->matcher.waiting_receives) {
        lane->tally.unmatched++;
        return;
    }
    enum match_result result = matcher_add_send(&lane->matcher, note->key, send, &receive);
    job_check(job, result != MATCH_NO_MEMORY);
    if (result == MATCH_FOUND)
        join(lane, send, receive);
}

static void take_note(struct job *job, struct lane *lane, const struct note *note, void *unused)
{
    (void)unused;
    if (note->kind == NOTE_SEND) {
        take_send(job, lane, note);
    } else if (note->kind == NOTE_SEND_MOVED) {
        uint64_t *time_ns = map_insert(&lane->repair.moved_sends, note->key);
        if (job_check(job, time_ns))
            *time_ns = (uint64_t)note->time_ns;
        lane->repair.is_stale = true;
    } else {
        job_check(job, barriers_take_note(lane, note));
    }
}

static void add_receive(struct job *job, struct lane *lane, size_t index)
{
    const struct event *event = &lane->window.events.items[index];
    struct half send, receive = {event->time_ns, lane->window.dropped_before + index + 1};

    if (event->flags & EVENT_HIDDEN)
        receive.token = 0;
    enum match_result result = matcher_add_receive(
        &lane->matcher, link_channel(lane->process, event), event->overtaken, receive, &send);
    job_check(job, result != MATCH_NO_MEMORY);
    if (result == MATCH_FOUND)
        join(lane, send, receive);
}

static void announce_send(struct job *job, struct lane *lane, size_t index)
{
    struct event *event = &lane->window.events.items[index];

    if (!(event->flags & EVENT_HIDDEN))
        event->flow =
            ++lane->tally.sends * (uint64_t)job->team->world_size + (uint64_t)lane->process->rank;
    lane->window.timings.items[index].partner_ns = event->time_ns;
    if (!notes_post(job, (struct note){link_channel(lane->process, event), event->flow,
                                       event->time_ns, event->peer, NOTE_SEND}))
        lane->tally.unmatched++;
}

static void introduce_fresh_messages(struct job *job, struct lane *lane)
{
    for (size_t i = lane->window.fresh; i < lane->window.active && !job->failed_here; i++) {
        if (lane->window.events.items[i].kind == EVENT_SEND)
            announce_send(job, lane, i);
        else if (lane->window.events.items[i].kind == EVENT_RECEIVE)
            add_receive(job, lane, i);
    }
}

static void announce_moves(struct job *job, struct lane *lane, size_t end)
{
    for (size_t i = lane->window.first; i < end; i++) {
        const struct event *event = &lane->window.events.items[i];
        int64_t *announced_ns = &lane->window.timings.items[i].partner_ns;
        if (event->kind != EVENT_SEND || !event->flow || event->time_ns <= *announced_ns)
            continue;
        *announced_ns = event->time_ns;
        notes_post(job,
                   (struct note){event->flow, 0, event->time_ns, event->peer, NOTE_SEND_MOVED});
    }
}

/* An arrow that still points backwards is left out and counted: viewers would drop it unseen. */
static void settle_receive(struct lane *lane, size_t index)
{
    struct event *event = &lane->window.events.items[index];

    if (repair_send_time(lane, index) < event->time_ns) {
        lane->tally.messages++;
    } else {
        event->flags &= (uint16_t)~EVENT_HAS_ARROW;
        lane->tally.unordered++;
    }
}

static void settle(struct job *job, struct lane *lane, int64_t horizon_ns)
{
    struct tally *tally = &lane->tally;

    for (size_t i = lane->window.first; i < lane->window.due; i++) {
        const struct event *event = &lane->window.events.items[i];
        /* Differences of a wrapping sum are exact, and need no state per thread. */
        uint64_t mpi_time = event->flags & EVENT_IS_MPI_TIME ? (uint64_t)event->time_ns : 0;
        if (event->kind == EVENT_BEGIN) {
            tally->mpi_ns -= mpi_time;
        } else if (event->kind == EVENT_END) {
            tally->mpi_ns += mpi_time;
            tally->events++;
        } else if (event->kind == EVENT_POLLS) {
            tally->mpi_ns += (uint64_t)event->estimated_ns;
            tally->events++;
        } else if (event->kind == EVENT_RECEIVE && event->flags & EVENT_HAS_ARROW) {
            settle_receive(lane, i);
        } else if (event->kind == EVENT_BARRIER_EXIT && job->has_several_clocks) {
            barriers_leave(lane, event);
        }
    }
    repair_commit(lane);
    job_check(job, repair_forget_moves(&lane->repair, horizon_ns));
    job_check(job, barriers_tidy(&lane->barriers, horizon_ns - job->slack_ns));
    tally->unmatched += link_forget_silent_peers(job, lane, horizon_ns);
}

void link_windows(struct job *job, int64_t horizon_ns)
{
    FOR_EACH_LANE (job, lane) {
        repair_sweep(job, lane);
        announce_moves(job, lane, lane->window.fresh);
        introduce_fresh_messages(job, lane);
    }
    for (int pass = 0; pass < PASS_LIMIT; pass++) {
        FOR_EACH_LANE (job, lane) {
            if (lane->repair.is_stale) {
                repair_sweep(job, lane);
                announce_moves(job, lane, lane->window.active);
            }
            barriers_post_notes(job, lane);
        }
        if (!notes_exchange(job, take_note, NULL))
            break;
    }
    FOR_EACH_LANE (job, lane)
        settle(job, lane, horizon_ns);
}
