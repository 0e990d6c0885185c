#include "analysis/mpi/mpi_windows.h"

#include "analysis/mpi/mpi_requests.h"
#include "base/hash.h"

enum {
    UNFLUSHED_KEPT = 64,
    LEAST_LOOP_CALLS = 8,
    LONGEST_LOOP_PAUSE_NS = 10000000,
    /* What a loop that does nothing else may spend between two calls. */
    IDLE_NS_PER_CALL = 400
};

enum channel_kind {
    CHANNEL_POST,
    CHANNEL_COMPLETE,
    CHANNEL_EXCLUSIVE_UNLOCK, /* with no target, of any */
    CHANNEL_SHARED_UNLOCK,    /* with no target, of all */
    CHANNEL_UPDATE
};

struct window_call {
    struct mpi_thread *thread;
    struct window *window;
    uint64_t window_id;
    int32_t own_rank, target;
    int64_t length_ns;
};

static uint64_t channel_of(const struct window_call *call, enum channel_kind kind, int32_t origin,
                           int32_t target)
{
    return hash_add(hash_add(hash_add(kind, call->window_id), (uint64_t)origin), (uint64_t)target);
}

static bool give(const struct window_call *call, uint64_t channel)
{
    uint32_t segment = call->thread->call.segment;

    return ARRAY_PUSH(call->thread->timeline.signals,
                      (struct signal){channel, segment, segment, SIGNAL_GIVEN, 0, false});
}

static bool take(const struct window_call *call, uint64_t channel, uint32_t first,
                 enum wait_state state)
{
    bool is_lock = state == WAIT_FOR_LOCK;

    return ARRAY_PUSH(call->thread->timeline.signals,
                      (struct signal){channel, first, call->thread->call.segment,
                                      is_lock ? SIGNAL_TAKEN_IF_SEEN : SIGNAL_TAKEN_IN_TURN,
                                      (uint8_t)state, !is_lock});
}

static void keep_partners(struct mpi_thread *thread, rank_list *list)
{
    rank_list old = *list;

    *list = thread->partners;
    thread->partners = old;
    thread->partners.count = 0;
}

static bool post(const struct window_call *call)
{
    rank_list *origins = &call->window->origins;
    bool has_memory = true;

    keep_partners(call->thread, origins);
    for (size_t i = 0; has_memory && i < origins->count; i++)
        has_memory = give(call, channel_of(call, CHANNEL_POST, origins->items[i], call->own_rank));
    return has_memory;
}

static bool complete(const struct window_call *call)
{
    struct mpi_thread *thread = call->thread;
    const struct window *window = call->window;
    uint32_t first = window->starter == thread ? window->start_segment : thread->call.segment;
    bool has_memory = true;

    for (size_t i = 0; has_memory && i < window->targets.count; i++) {
        int32_t target = window->targets.items[i];

        has_memory = give(call, channel_of(call, CHANNEL_COMPLETE, call->own_rank, target)) &&
                     take(call, channel_of(call, CHANNEL_POST, call->own_rank, target), first,
                          WAIT_LATE_POST);
    }
    return has_memory && timeline_add_beat(&thread->timeline, thread->call.segment, BEAT_EXCHANGE);
}

static bool await_origins(const struct window_call *call)
{
    const rank_list *origins = &call->window->origins;
    uint32_t segment = call->thread->call.segment;
    bool has_memory = origins->count || timeline_mark_unmatched(&call->thread->timeline, segment);

    call->thread->call.has_found = true;
    for (size_t i = 0; has_memory && i < origins->count; i++)
        has_memory =
            take(call, channel_of(call, CHANNEL_COMPLETE, origins->items[i], call->own_rank),
                 segment, WAIT_LATE_COMPLETE);
    return has_memory;
}

static bool holds_exclusively(const struct window_call *call)
{
    return map_find(&call->window->exclusive_targets, (uint64_t)call->target);
}

static bool await_unlock(const struct window_call *call, enum channel_kind kind, int32_t target)
{
    return take(call, channel_of(call, kind, UNKNOWN, target), call->thread->call.segment,
                WAIT_FOR_LOCK);
}

static bool await_progress(const struct window_call *call, int32_t target)
{
    return target == call->own_rank || mpi_requests_await_progress(call->thread, target, INT64_MIN);
}

/* MPI may put off taking a lock until any later call of the epoch, and may need the target to be
 * in MPI for any of them. */
static bool await_target(const struct window_call *call)
{
    const rank_list *unflushed = &call->window->unflushed;

    if (call->length_ns < LONG_CALL_NS)
        return true;
    bool has_memory =
        await_unlock(call, CHANNEL_EXCLUSIVE_UNLOCK, call->target) &&
        (!holds_exclusively(call) || (await_unlock(call, CHANNEL_SHARED_UNLOCK, call->target) &&
                                      await_unlock(call, CHANNEL_SHARED_UNLOCK, UNKNOWN)));

    if (call->target != UNKNOWN)
        return has_memory && await_progress(call, call->target);
    for (size_t i = 0; has_memory && i < unflushed->count; i++)
        has_memory = await_progress(call, unflushed->items[i]);
    return has_memory;
}

static bool unlock(const struct window_call *call)
{
    bool is_exclusive = holds_exclusively(call);

    if (!await_target(call))
        return false;
    map_remove(&call->window->exclusive_targets, (uint64_t)call->target);
    if (!is_exclusive)
        return give(call, channel_of(call, CHANNEL_SHARED_UNLOCK, UNKNOWN, call->target));
    return give(call, channel_of(call, CHANNEL_EXCLUSIVE_UNLOCK, UNKNOWN, call->target)) &&
           give(call, channel_of(call, CHANNEL_EXCLUSIVE_UNLOCK, UNKNOWN, UNKNOWN));
}

static bool note_unflushed(const struct window_call *call)
{
    rank_list *unflushed = &call->window->unflushed;

    for (size_t i = 0; i < unflushed->count; i++)
        if (unflushed->items[i] == call->target)
            return true;
    return call->target == UNKNOWN || unflushed->count == UNFLUSHED_KEPT ||
           ARRAY_PUSH(*unflushed, call->target);
}

static bool take_call(const struct window_call *call, enum site_kind kind, const struct event *end)
{
    struct window *window = call->window;

    switch (kind) {
    case KIND_WINDOW_POST:
        return post(call);
    case KIND_WINDOW_START:
        keep_partners(call->thread, &window->targets);
        window->start_segment = call->thread->call.segment;
        window->starter = call->thread;
        return true;
    case KIND_WINDOW_COMPLETE:
        return complete(call);
    case KIND_WINDOW_WAIT:
    case KIND_POLL:
        return await_origins(call);
    case KIND_WINDOW_LOCK:
        return (end->tag != LOCK_IS_EXCLUSIVE ||
                map_insert(&window->exclusive_targets, (uint64_t)call->target)) &&
               await_target(call);
    case KIND_WINDOW_UNLOCK:
        return unlock(call);
    case KIND_WINDOW_FLUSH:
        return await_target(call);
    case KIND_WINDOW_SYNC:
        return true;
    default:
        return note_unflushed(call) && await_target(call);
    }
}

bool mpi_windows_end_loop(struct mpi_thread *thread, struct window_loop *loop)
{
    struct window_loop ended = *loop;

    *loop = (struct window_loop){0};
    if (ended.calls < LEAST_LOOP_CALLS)
        return true;
    int64_t length_ns = ended.end_ns - thread->timeline.starts.items[ended.range.first];
    bool is_idle = ended.busy_ns - (int64_t)ended.calls * IDLE_NS_PER_CALL < length_ns / 2;

    return !is_idle ||
           ARRAY_PUSH(thread->timeline.signals,
                      (struct signal){ended.channel, ended.range.first, ended.range.last,
                                      SIGNAL_POLLED, WAIT_LATE_UPDATE, ended.watches_memory});
}

/* A put or an atomic operation gives a signal, unless it only repeats the one that its loop polls
 * with. A call without a target fits into any loop. */
static bool follow_loop(const struct window_call *call, struct window_loop *loop,
                        const struct site *site, int64_t end_ns, int64_t off_cpu_ns)
{
    enum site_kind kind = call->thread->call.meaning.kind;
    bool updates = kind == KIND_WINDOW_PUT || kind == KIND_WINDOW_ACCUMULATE;
    int32_t target = kind == KIND_WINDOW_SYNC ? call->own_rank : call->target;
    uint64_t channel = channel_of(call, CHANNEL_UPDATE, UNKNOWN, target);
    int64_t pause_ns = end_ns - call->length_ns - loop->end_ns;

    if (loop->calls &&
        (pause_ns > LONGEST_LOOP_PAUSE_NS || (target != UNKNOWN && channel != loop->channel) ||
         kind == KIND_WINDOW_PUT || (updates && loop->update && loop->update != site)) &&
        !mpi_windows_end_loop(call->thread, loop))
        return false;
    bool is_new_update = updates && !loop->update;

    if (loop->calls)
        loop->busy_ns += MAX(pause_ns - off_cpu_ns, 0);
    else if (target == UNKNOWN)
        return true;
    else
        *loop = (struct window_loop){.range.first = call->thread->call.segment, .channel = channel};
    loop->calls++;
    loop->range.last = call->thread->call.segment;
    loop->end_ns = end_ns;
    loop->update = updates ? site : loop->update;
    loop->watches_memory |= kind == KIND_WINDOW_SYNC;
    return !is_new_update || give(call, channel);
}

bool mpi_windows_take_end(struct mpi_thread *thread, struct mpi_rank *rank,
                          struct window_loop *loop, const struct site *site,
                          const struct event *end, int64_t off_cpu_ns)
{
    const struct comm *comm = process_comm(rank->process, end->comm);
    enum site_kind kind = thread->call.meaning.kind;

    if (!comm || comm->kind != COMM_OF_WINDOW)
        return timeline_mark_unmatched(&thread->timeline, thread->call.segment);
    if (!ARRAY_EXTEND(rank->windows, (size_t)end->comm + 1))
        return false;
    struct window_call call = {thread,
                               &rank->windows.items[end->comm],
                               comm->id,
                               rank->process->rank,
                               MAX(end->peer, UNKNOWN),
                               end->time_ns - thread->timeline.starts.items[thread->call.segment]};
    bool is_of_epoch = kind == KIND_POLL || (kind >= KIND_WINDOW_POST && kind <= KIND_WINDOW_WAIT);
    bool has_memory = take_call(&call, kind, end);

    if (call.target == UNKNOWN && (kind == KIND_WINDOW_FLUSH || kind == KIND_WINDOW_UNLOCK))
        call.window->unflushed.count = 0;
    return has_memory && (is_of_epoch ? mpi_windows_end_loop(thread, loop)
                                      : follow_loop(&call, loop, site, end->time_ns, off_cpu_ns));
}

void mpi_windows_free(struct mpi_rank *rank)
{
    for (size_t i = 0; i < rank->windows.count; i++) {
        struct window *window = &rank->windows.items[i];

        ARRAY_FREE(window->origins);
        ARRAY_FREE(window->targets);
        ARRAY_FREE(window->unflushed);
        map_free(&window->exclusive_targets);
    }
    ARRAY_FREE(rank->windows);
}
