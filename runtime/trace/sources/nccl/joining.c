#include "trace/sources/nccl/joining.h"

#include "base/compiler.h"
#include "spool/reader/cursor.h"
#include "trace/sources/nccl/gpu_clock.h"
#include "trace/sources/nccl/overrun.h"
#include "trace/sources/nccl/slip.h"

/* NCCL does not always say how many channels an operation has, so one is only taken to be over when
 * half this many have followed it. */
enum {
    PENDING_LIMIT = 1 << 15
};

struct pending {
    struct nccl_operation operation;
    int64_t enqueued_ns;
    int64_t heard_ns; /* of its latest start or end */
    uint32_t starts, ends;
    bool is_premature;
    bool is_enqueued; /* a flight recorder may have overwritten that */
};

struct comm_state {
    struct gpu_clock clock;
    struct slip slip;
    struct overruns overruns;
    int64_t destroyed_ns;
    uint32_t newest_started; /* a serial number */
    bool has_started, is_destroyed;
    bool is_held_up; /* by an operation that is running or queued */
};

struct joining {
    struct spool_file *file;
    nccl_operation_taker *take;
    void *context;
    struct comm_state *comms;
    ARRAY(struct pending) pending; /* oldest first */
    struct map places;             /* in that list, from 1 */
    int64_t first_ns;
    double ns_per_tick;
    const struct nccl_progress *progress;
    bool lacks_times;
};

typedef bool record_handler(struct joining *joining, const struct record *record, uint32_t comm,
                            int64_t time_ns);

static bool for_each_record(struct joining *joining, record_handler *handle)
{
    struct spool_file *file = joining->file;
    const struct process *process = file->process;
    struct cursor cursor;
    bool handled = true;

    cursor_start(&cursor, file);
    for (const struct record *record;
         handled && (record = cursor_record(&cursor)) && record->ticks <= process->until_ticks - 1;
         cursor_advance(&cursor)) {
        if (record->kind < RECORD_NCCL_ENQUEUE || record->kind > RECORD_NCCL_DESTROY ||
            !record->words || record->ticks <= file->checkpoint_ticks)
            continue;
        const uint64_t *comm = map_find(&file->nccl.places, record->payload[0]);
        handled = !comm ||
                  handle(joining, record, (uint32_t)*comm,
                         calibrated_ns(&process->calibration, joining->ns_per_tick, record->ticks));
    }
    handled &= !cursor.out_of_memory;
    cursor_free(&cursor);
    return handled;
}

static bool is_of_channel(const struct record *record)
{
    return record->kind == RECORD_NCCL_START || record->kind == RECORD_NCCL_END;
}

static bool observe_clock(struct joining *joining, const struct record *record, uint32_t comm,
                          int64_t time_ns)
{
    struct nccl_channel_record channel;

    record_payload(record, &channel, sizeof channel);
    return !is_of_channel(record) || !is_gpu_time(channel.gpu_ns) ||
           gpu_clock_observe(&joining->comms[comm].clock, (int64_t)channel.gpu_ns, time_ns);
}

static uint64_t key_of(struct nccl_operation_id id)
{
    return (uint64_t)id.comm << 32 | id.serial;
}

/* A communicator starts its operations in order. */
static bool is_overtaken(const struct joining *joining, const struct nccl_operation *operation)
{
    const struct comm_state *comm = &joining->comms[operation->comm];

    return comm->has_started && (int32_t)(comm->newest_started - operation->given.id.serial) > 0;
}

/* NCCL reports no channel for such a message. */
static bool is_to_itself(const struct joining *joining, const struct nccl_operation *operation)
{
    const struct nccl_enqueue_record *given = &operation->given;

    return given->role != NCCL_COLLECTIVE &&
           given->peer == joining->file->nccl.comms.items[operation->comm].block.own_rank;
}

/* Where NCCL gives no times, an operation that was never seen to start may have ended long ago. */
static bool awaits_start(const struct joining *joining, const struct nccl_operation *operation)
{
    const struct nccl_enqueue_record *given = &operation->given;
    const struct nccl_definitions *nccl = &joining->file->nccl;

    if (!joining->lacks_times)
        return !is_to_itself(joining, operation);
    return given->role == NCCL_COLLECTIVE &&
           nccl_progress_stops_at(joining->progress, nccl->comms.items[operation->comm].block.hash,
                                  given->ordinal);
}

/* `is_open` if nothing more will be heard of it only because the recording ends. */
static enum nccl_fate fate_of(const struct joining *joining, const struct pending *pending,
                              bool is_open)
{
    const struct nccl_operation *operation = &pending->operation;
    bool is_newest = !is_overtaken(joining, operation);

    if (!pending->starts)
        return is_open && is_newest && awaits_start(joining, operation) ? NCCL_QUEUED
                                                                        : NCCL_ENQUEUED;
    if (pending->ends < pending->starts)
        return is_open ? NCCL_RUNNING : NCCL_ABANDONED;
    return is_open && is_newest && pending->ends < operation->given.channels ? NCCL_RUNNING
                                                                             : NCCL_COMPLETED;
}

static bool has_false_times(const struct comm_state *comm, const struct pending *pending)
{
    uint32_t serial = pending->operation.given.id.serial;

    return pending->is_premature || slip_affects(&comm->slip, serial) ||
           (pending->starts && overruns_affect(&comm->overruns, serial, pending->heard_ns));
}

static bool retire(struct joining *joining, struct pending *pending, enum nccl_fate fate)
{
    struct nccl_operation *operation = &pending->operation;
    struct comm_state *comm = &joining->comms[operation->comm];

    if (!pending->is_enqueued)
        return true;
    if (has_false_times(comm, pending)) {
        operation->start_ns = operation->end_ns = pending->enqueued_ns;
        fate = fate == NCCL_RUNNING || fate == NCCL_QUEUED ? fate : NCCL_ENQUEUED;
    }
    operation->fate = fate == NCCL_QUEUED && comm->is_held_up ? NCCL_ENQUEUED : fate;
    comm->is_held_up |= fate == NCCL_QUEUED || fate == NCCL_RUNNING;
    if (fate == NCCL_ABANDONED && comm->is_destroyed)
        operation->end_ns = comm->destroyed_ns;
    else if (fate == NCCL_ABANDONED && joining->file->process->finished)
        operation->end_ns =
            process_local_ns(joining->file->process, joining->file->process->last_ticks);
    operation->end_ns = MAX(operation->end_ns, operation->start_ns);
    return joining->take(joining->context, operation);
}

static bool note_place(struct joining *joining, size_t index)
{
    uint64_t *place =
        map_insert(&joining->places, key_of(joining->pending.items[index].operation.given.id));

    if (place)
        *place = index + 1;
    return place;
}

/* Those that may still be under way stay, as far as there is room for them. */
static bool retire_older_half(struct joining *joining)
{
    size_t count = joining->pending.count, kept = 0;

    map_free(&joining->places);
    for (size_t i = 0; i < count; i++) {
        struct pending *pending = &joining->pending.items[i];
        enum nccl_fate fate = fate_of(joining, pending, true);
        bool stays =
            i >= count / 2 || (kept < count / 4 && (fate == NCCL_RUNNING || fate == NCCL_QUEUED));

        if (stays)
            joining->pending.items[kept++] = *pending;
        if (!(stays ? note_place(joining, kept - 1)
                    : retire(joining, pending, fate_of(joining, pending, false))))
            return false;
    }
    joining->pending.count = kept;
    return true;
}

/* NULL after a failure. */
static struct pending *find_or_add(struct joining *joining, struct nccl_operation_id id,
                                   uint32_t comm)
{
    const uint64_t *place = map_find(&joining->places, key_of(id));
    struct pending added = {.operation = {.given.id = id, .comm = comm, .end_ns = INT64_MIN}};

    if (place)
        return &joining->pending.items[*place - 1];
    if ((joining->pending.count == PENDING_LIMIT && !retire_older_half(joining)) ||
        !ARRAY_PUSH(joining->pending, added) || !note_place(joining, joining->pending.count - 1))
        return NULL;
    return &joining->pending.items[joining->pending.count - 1];
}

static bool take_channel(struct joining *joining, struct pending *pending,
                         const struct record *record, int64_t heard_ns)
{
    struct nccl_operation *operation = &pending->operation;
    struct comm_state *comm = &joining->comms[operation->comm];
    struct nccl_channel_record channel;
    int64_t time_ns = heard_ns;

    record_payload(record, &channel, sizeof channel);
    if (is_gpu_time(channel.gpu_ns))
        time_ns = gpu_clock_host_ns(&comm->clock, (int64_t)channel.gpu_ns);
    time_ns = MAX(MIN(time_ns, heard_ns), joining->first_ns);
    pending->heard_ns = heard_ns;
    overruns_note_report(&comm->overruns, time_ns, heard_ns);
    if (record->kind == RECORD_NCCL_END) {
        /* If NCCL misses a channel's start, it gives its end to an earlier channel's handle. */
        if (pending->ends == pending->starts)
            return true;
        pending->ends++;
        operation->end_ns = MAX(operation->end_ns, time_ns);
        return true;
    }
    if (pending->is_enqueued && !pending->is_premature)
        pending->is_premature = slip_check_start(
            &comm->slip, &operation->given, pending->enqueued_ns - time_ns, joining->ns_per_tick);
    operation->start_ns = pending->starts++ ? MIN(operation->start_ns, time_ns) : time_ns;
    if (!is_overtaken(joining, operation))
        comm->newest_started = channel.id.serial;
    comm->has_started = true;
    return pending->is_premature || overruns_check_start(&comm->overruns, &channel);
}

static bool take_record(struct joining *joining, const struct record *record, uint32_t comm,
                        int64_t time_ns)
{
    struct nccl_enqueue_record given;

    if (record->kind == RECORD_NCCL_DESTROY) {
        joining->comms[comm].is_destroyed = true;
        joining->comms[comm].destroyed_ns = time_ns;
        return true;
    }
    record_payload(record, &given, sizeof given);
    struct pending *pending = find_or_add(joining, given.id, comm);
    if (!pending)
        return false;
    if (is_of_channel(record))
        return take_channel(joining, pending, record, time_ns);
    if (given.role < NCCL_ROLE_COUNT) {
        overruns_note_enqueued(&joining->comms[comm].overruns, given.id.serial);
        pending->is_enqueued = true;
        pending->enqueued_ns = time_ns;
        pending->operation.given = given;
        if (is_to_itself(joining, &pending->operation))
            slip_note_message_to_itself(&joining->comms[comm].slip, &given);
        if (!pending->starts)
            pending->operation.start_ns = time_ns;
    }
    return true;
}

bool nccl_join_records(struct spool_file *file, const struct nccl_progress *progress,
                       nccl_operation_taker *take, void *context)
{
    const struct process *process = file->process;
    size_t comm_count = file->nccl.comms.count;
    struct joining joining = {file,
                              take,
                              context,
                              calloc(comm_count + 1, sizeof *joining.comms),
                              .first_ns = process_local_ns(process, process->first_ticks),
                              .ns_per_tick = calibration_ns_per_tick(&process->calibration),
                              .progress = progress,
                              .lacks_times = nccl_reason_for_no_times(process)};
    bool joined = joining.comms && for_each_record(&joining, observe_clock);

    for (size_t i = 0; joined && i < comm_count; i++)
        joined = gpu_clock_fit(&joining.comms[i].clock);
    joined = joined && for_each_record(&joining, take_record);
    for (size_t i = 0; joined && i < joining.pending.count; i++) {
        struct pending *pending = &joining.pending.items[i];
        bool is_open = !process->finished && !joining.comms[pending->operation.comm].is_destroyed;

        joined = retire(&joining, pending, fate_of(&joining, pending, is_open));
    }
    for (size_t i = 0; joined && i < comm_count; i++) {
        slip_warn(&joining.comms[i].slip, &file->nccl.comms.items[i].block);
        overruns_warn(&joining.comms[i].overruns);
    }
    for (size_t i = 0; joining.comms && i < comm_count; i++) {
        gpu_clock_free(&joining.comms[i].clock);
        overruns_free(&joining.comms[i].overruns);
    }
    free(joining.comms);
    ARRAY_FREE(joining.pending);
    map_free(&joining.places);
    return joined;
}
