/* NCCL's profiler plugin. A handle is only a number, and each callback only appends a record, so
 * no record depends on the order of callbacks, on their threads, or on how long a handle lives. */
#include "base/notice.h"
#include "clock/clock.h"
#include "record/api/note.h"
#include "record/ring.h"
#include "record/session/session.h"
#include "sources/nccl/profiler_abi.h"
#include "sources/nccl/texts.h"
#include "sources/nccl/work_count.h"
#include "spool/format/nccl_format.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The low bits of a handle. Above them are a call's ticks, or else the communicator and then the
 * serial number. */
enum handle_kind {
    HANDLE_CALL = 1,
    HANDLE_OPERATION,
    HANDLE_CHANNEL,
    HANDLE_KIND_LIMIT
};

/* In place of a call's ticks. */
enum {
    CALL_UNTOLD,
    CALL_CAPTURED,
    CALL_RECORDED /* as its own operation */
};

/* What the counts stand for must be the same on all ranks, so they go on while tracing is off. */
struct communicator {
    struct nccl_comm_block block;
    char name[NCCL_NAME_SIZE];
    uint32_t session; /* the last one in which it was defined */
    uint32_t operations, collectives, hidden_broadcasts;
    bool is_used, hides_broadcasts;
    struct work_count work;
    uint32_t transfers[][2]; /* by peer: receives and sends */
};

static void *handle_of(struct nccl_operation_id id, enum handle_kind kind)
{
    return (void *)(uintptr_t)((uint64_t)id.serial << 32 | (id.comm * HANDLE_KIND_LIMIT + kind));
}

static enum handle_kind kind_of(const void *handle)
{
    return (uintptr_t)handle % HANDLE_KIND_LIMIT;
}

static struct nccl_operation_id id_of(const void *handle)
{
    uint64_t bits = (uintptr_t)handle;

    return (struct nccl_operation_id){(uint32_t)bits / HANDLE_KIND_LIMIT, (uint32_t)(bits >> 32)};
}

static void *handle_of_call(uint64_t ticks)
{
    return (void *)(uintptr_t)(ticks * HANDLE_KIND_LIMIT + HANDLE_CALL);
}

/* NCCL tells of an operation after it has launched the kernel, but before a graph replays it. */
static uint32_t lead_of(const void *call, uint64_t ticks)
{
    if (kind_of(call) != HANDLE_CALL || call == handle_of_call(CALL_UNTOLD))
        return NCCL_LEAD_UNTOLD;
    if (call == handle_of_call(CALL_CAPTURED))
        return 1;
    uint64_t lead = ((uintptr_t)handle_of_call(ticks) - (uintptr_t)call) / HANDLE_KIND_LIMIT;
    return (uint32_t)MIN(lead + 1, NCCL_LEAD_TOO_LONG);
}

#define COUNT_UP(counter) __atomic_fetch_add(&(counter), 1, __ATOMIC_RELAXED)

ALWAYS_INLINE void append(uint64_t ticks, enum record_kind kind, const void *record, uint32_t words)
{
    struct ring_slot slot;
    uint32_t *payload = ring_open(&slot, ticks, kind, words);

    if (!payload)
        return;
    memcpy(payload, record, words * sizeof *payload);
    ring_commit(&slot);
}

/* Returns the session that is recording, or 0. */
static uint32_t define_once(struct communicator *comm)
{
    uint32_t session = session_started_generation();

    if (UNLIKELY(__atomic_load_n(&comm->session, __ATOMIC_ACQUIRE) != session) && session) {
        session_define(BLOCK_NCCL_COMM, &comm->block, comm->name, strlen(comm->name));
        __atomic_store_n(&comm->session, session, __ATOMIC_RELEASE);
    }
    return session;
}

ALWAYS_INLINE void *enqueue(struct nccl_enqueue_record *record, const void *call)
{
    uint64_t ticks = clock_ticks();

    record->lead_ticks = lead_of(call, ticks);
    append(ticks, RECORD_NCCL_ENQUEUE, record, WORDS_OF(*record));
    return handle_of(record->id, HANDLE_OPERATION);
}

static void note_use(struct communicator *comm)
{
    if (UNLIKELY(!__atomic_load_n(&comm->is_used, __ATOMIC_RELAXED)) &&
        !__atomic_exchange_n(&comm->is_used, true, __ATOMIC_RELAXED))
        mask_note_comm_used();
}

static void *enqueue_collective(struct communicator *comm, const struct profiled_event *event)
{
    const struct profiled_collective *given = &event->collective;
    struct nccl_operation_id id = {comm->block.comm, COUNT_UP(comm->operations)};
    uint32_t ordinal = COUNT_UP(comm->collectives), session = define_once(comm);

    if (!session)
        return NULL;
    struct nccl_enqueue_record record = {
        .id = id,
        .function = nccl_text_number(given->function, session),
        .datatype = nccl_text_number(given->datatype, session),
        .algorithm = nccl_text_number(given->algorithm, session),
        .protocol = nccl_text_number(given->protocol, session),
        .role = NCCL_COLLECTIVE,
        .channels = given->channels,
        .peer = given->root,
        .ordinal = ordinal,
        .sequence = (uint32_t)given->sequence,
        .count = given->count,
    };
    return enqueue(&record, event->parent);
}

static void *enqueue_transfer(struct communicator *comm, const struct profiled_event *event)
{
    const struct profiled_transfer *given = &event->transfer;
    struct nccl_operation_id id = {comm->block.comm, COUNT_UP(comm->operations)};
    bool sends = given->function && strcmp(given->function, "Send") == 0;
    bool has_peer = given->peer >= 0 && given->peer < comm->block.size;
    uint32_t ordinal = has_peer ? COUNT_UP(comm->transfers[given->peer][sends]) : 0;
    uint32_t session = define_once(comm);

    if (!session)
        return NULL;
    struct nccl_enqueue_record record = {
        .id = id,
        .function = nccl_text_number(given->function, session),
        .datatype = nccl_text_number(given->datatype, session),
        .role = sends ? NCCL_SEND : NCCL_RECEIVE,
        .peer = given->peer,
        .ordinal = ordinal,
        .count = given->count,
    };
    return enqueue(&record, event->parent);
}

ALWAYS_INLINE void record_channel(enum record_kind kind, const void *handle, uint64_t gpu_ns,
                                  uint32_t channel)
{
    struct nccl_channel_record record = {id_of(handle), gpu_ns, channel};

    if (RANKWEAVE_PRIVATE_IS_ON)
        append(clock_ticks(), kind, &record, WORDS_OF(record) - (kind == RECORD_NCCL_END));
}

static void *start_operation(struct communicator *comm, const struct profiled_event *event,
                             bool is_collective)
{
    bool is_replay = event->parent == handle_of_call(CALL_CAPTURED);

    if (!comm) {
        note_losses(1);
        return NULL;
    }
    /* Untimed replays are reported only on some ranks, whose counts would then differ. */
    if (event->parent == handle_of_call(CALL_RECORDED) || (is_replay && !mask_has_times()))
        return NULL;
    note_use(comm);
    bool has_own_times = work_count_note_operation(
        &comm->work, is_replay, !is_collective && event->transfer.peer == comm->block.own_rank);
    void *handle = is_collective ? enqueue_collective(comm, event) : enqueue_transfer(comm, event);
    return has_own_times ? handle : NULL;
}

static void *start_call(struct communicator *comm, bool is_captured)
{
    work_count_note_call(&comm->work, is_captured);
    return handle_of_call(is_captured ? CALL_CAPTURED : clock_ticks());
}

/* NCCL may report no operation for a broadcast, so its call stands for that. */
static void *start_collective_call(struct communicator *comm,
                                   const struct profiled_collective_call *call)
{
    bool is_hidden =
        comm->hides_broadcasts && call->function && strcmp(call->function, "Broadcast") == 0;

    if (is_hidden)
        work_count_note_hidden_broadcast(&comm->work);
    if (LIKELY(!is_hidden) || call->is_captured)
        return start_call(comm, call->is_captured);
    enqueue_collective(
        comm, &(struct profiled_event){.collective = {.sequence = COUNT_UP(comm->hidden_broadcasts),
                                                      .function = call->function,
                                                      .count = call->count,
                                                      .root = call->root,
                                                      .datatype = call->datatype}});
    return handle_of_call(CALL_RECORDED);
}

/* NULL declines the event. */
static void *start(struct communicator *comm, uint64_t type, const struct profiled_event *event)
{
    switch (type) {
    case PROFILED_COLLECTIVE:
    case PROFILED_TRANSFER:
        return start_operation(comm, event, type == PROFILED_COLLECTIVE);
    case PROFILED_CHANNEL:
        if (kind_of(event->parent) != HANDLE_OPERATION)
            return NULL;
        record_channel(RECORD_NCCL_START, event->parent, event->channel.gpu_ns,
                       event->channel.number + 1U);
        return handle_of(id_of(event->parent), HANDLE_CHANNEL);
    case PROFILED_GROUP:
        /* NCCL 2.27 tells of a group's operations only if it has a handle. */
        return handle_of_call(CALL_UNTOLD);
    case PROFILED_COLLECTIVE_CALL:
        return comm ? start_collective_call(comm, &event->collective_call) : NULL;
    case PROFILED_TRANSFER_CALL:
        return comm ? start_call(comm, event->transfer_call.is_captured) : NULL;
    default:
        return NULL;
    }
}

static int start_event_v4(void *context, void **handle, struct profiled_event *event)
{
    *handle = start(context, event->type_v4, event);
    return PROFILER_SUCCESS;
}

static int start_event_v5(void *context, void **handle, struct profiled_event *event)
{
    *handle = start(context, event->type_v5, event);
    return PROFILER_SUCCESS;
}

static int stop_event(void *handle)
{
    (void)handle;
    work_count_note_stop();
    return PROFILER_SUCCESS;
}

static int record_state(void *handle, int state, uint64_t *argument)
{
    if (state == STATE_CHANNEL_ENDED && kind_of(handle) == HANDLE_CHANNEL)
        record_channel(RECORD_NCCL_END, handle, argument ? *argument : 0, 0);
    return PROFILER_SUCCESS;
}

static struct communicator *new_communicator(const struct nccl_host *host, uint64_t hash,
                                             const char *name, int size, int rank)
{
    static uint32_t count;
    struct communicator *comm = calloc(1, sizeof *comm + (size_t)size * sizeof *comm->transfers);

    if (!comm) {
        notice("an NCCL communicator is not traced: " OUT_OF_MEMORY);
        return NULL;
    }
    comm->block = (struct nccl_comm_block){hash, COUNT_UP(count) + 1, rank, size, 0};
    comm->hides_broadcasts = host->hides_broadcasts;
    comm->work = work_count_start(host, rank == 0);
    snprintf(comm->name, sizeof comm->name, "%s", name ? name : "");
    define_once(comm);
    rankweave_arg args[] = {rankweave_string("comm_name", comm->name), rankweave_int("size", size),
                            rankweave_int("rank", rank)};
    rankweave_instant("ncclCommInit", NCCL_CATEGORY, args, COUNT_OF(args));
    return comm;
}

/* It never fails, since NCCL 2.27 would then drop the plugin for all communicators. */
static int init(int interface, void **context, uint64_t hash, int *mask, const char *name,
                int nodes, int size, int rank)
{
    int saved_errno = errno;
    struct nccl_host host = nccl_host_detect(interface);
    bool records = mask_choose(mask, &host, (size - 1) / MAX(nodes, 1) + 1, rank == 0);
    struct communicator *comm = records && rank >= 0 && rank < size
                                    ? new_communicator(&host, hash, name, size, rank)
                                    : NULL;

    /* It never needs the proxy thread. */
    if (comm && size == 1)
        note_use(comm);
    *context = comm;
    errno = saved_errno;
    return PROFILER_SUCCESS;
}

static int init_v5(void **context, uint64_t hash, int *mask, const char *name, int nodes, int size,
                   int rank, profiler_logger *log)
{
    (void)log;
    return init(5, context, hash, mask, name, nodes, size, rank);
}

static int init_v4(void **context, int *mask, const char *name, uint64_t hash, int nodes, int size,
                   int rank, profiler_logger *log)
{
    (void)log;
    return init(4, context, hash, mask, name, nodes, size, rank);
}

static int finalize(void *context)
{
    struct communicator *comm = context;
    int saved_errno = errno;

    if (comm)
        note_use(comm);
    if (comm && RANKWEAVE_PRIVATE_IS_ON)
        append(clock_ticks(), RECORD_NCCL_DESTROY, &comm->block.comm, 1);
    free(comm);
    errno = saved_errno;
    return PROFILER_SUCCESS;
}

EXPORTED const struct profiler ncclProfiler_v4 = {"rankweave", {.init_v4 = init_v4}, start_event_v4,
                                                  stop_event,  record_state,         finalize};
EXPORTED const struct profiler ncclProfiler_v5 = {"rankweave", {.init_v5 = init_v5}, start_event_v5,
                                                  stop_event,  record_state,         finalize};
