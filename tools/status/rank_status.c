#include "status/rank_status.h"

#include "base/compiler.h"
#include "base/hash.h"
#include "base/map.h"
#include "trace/model/nccl_functions.h"

enum {
    /* Only some polls are timed. A run counts as going on until this long after the last one. */
    POLL_SILENCE_NS = 2000000000,
    BUSY_NS = 1000000000,
    POLL_PAUSE_NS = 20000 /* a loop that only polls has less between two calls */
};

struct slice {
    uint32_t site;
    uint32_t comm;
    int32_t peer, tag;
    int64_t begin_ns;
};

/* The last three fields say what the thread was left in when its events end. Any ordinary event
 * shows that it went on, and clears them. */
struct thread_status {
    ARRAY(struct slice) open;
    int64_t last_event_ns;
    ARRAY(struct slice) unfinished; /* innermost first */
    ARRAY(struct event) awaited;
    struct event polls;
    struct slice failed; /* its last call that has failed, if its site is not 0 */
};

const char *rank_state_name(enum rank_state state)
{
    static const char *const names[] = {"missing",  "running", "waiting", "polling",
                                        "finished", "dead",    "unknown"};

    return names[state];
}

static bool follow(struct thread_status *thread, const struct event *event)
{
    if (event->kind == EVENT_COMPLETE || event->kind == EVENT_START || event->kind == EVENT_SEND)
        thread->failed.site = 0;
    if (event->kind >= EVENT_AWAIT_SEND && event->kind <= EVENT_AWAIT_COLLECTIVE)
        return ARRAY_PUSH(thread->awaited, *event);
    if (event->kind == EVENT_END && thread->open.count) {
        struct slice slice = thread->open.items[--thread->open.count];
        slice.comm = event->comm;
        slice.peer = event->peer;
        slice.tag = event->tag;
        if (event->flags & EVENT_UNFINISHED)
            return ARRAY_PUSH(thread->unfinished, slice);
        if (event->flags & EVENT_FAILED)
            thread->failed = slice;
    }
    thread->unfinished.count = thread->awaited.count = 0;
    thread->last_event_ns = event->time_ns;
    thread->polls.kind = EVENT_BEGIN;
    if (event->kind == EVENT_POLLS)
        thread->polls = *event;
    return event->kind != EVENT_BEGIN ||
           ARRAY_PUSH(thread->open, (struct slice){event->site, .begin_ns = event->time_ns});
}

static const struct slice *open_call(const struct process *process,
                                     const struct thread_status *thread)
{
    /* The reader has a call of PyTorch's await its partners if the process has died of it. */
    if (thread->awaited.count && thread->failed.site &&
        process_meaning(process, thread->failed.site).library == LIBRARY_TORCH)
        return &thread->failed;
    for (size_t i = 0; i < thread->unfinished.count; i++)
        if (library_runs_on_threads(
                process_meaning(process, thread->unfinished.items[i].site).library))
            return &thread->unfinished.items[i];
    return NULL;
}

static bool is_polling(const struct thread_status *thread, int64_t end_ns)
{
    return thread->polls.kind == EVENT_POLLS &&
           end_ns - (thread->polls.time_ns + thread->polls.observed_ns) < POLL_SILENCE_NS;
}

/* A call that MPI_Pcontrol or a filter hides has no slice, but may still await something. */
static bool is_in_hidden_call(const struct process *process, const struct thread_status *thread)
{
    return thread->awaited.count && !open_call(process, thread) &&
           thread->polls.kind != EVENT_POLLS;
}

static bool is_in_mpi(const struct process *process, const struct thread_status *thread,
                      int64_t end_ns)
{
    return open_call(process, thread) || is_polling(thread, end_ns) ||
           is_in_hidden_call(process, thread);
}

/* The NCCL operation that a track is still in, or NULL. */
static const struct slice *open_operation(const struct process *process,
                                          const struct thread_status *track)
{
    return track->awaited.count && track->unfinished.count &&
                   process_meaning(process, track->unfinished.items[0].site).library == LIBRARY_NCCL
               ? &track->unfinished.items[0]
               : NULL;
}

/* A rank waits in all its NCCL operations that have started on the GPU. If none has, it waits in
 * the one that was enqueued first. */
static bool describe_operations(struct rank_status *status, const struct thread_status *tracks,
                                int64_t end_ns)
{
    const struct process *process = &status->reader->process;
    const struct thread_status *oldest = NULL;

    for (size_t i = 0; i < process->threads.count; i++) {
        const struct slice *operation = open_operation(process, &tracks[i]);

        if (!operation)
            continue;
        if (!(tracks[i].awaited.items[0].flags & EVENT_ESTIMATED)) {
            if (!status->awaited.count)
                oldest = NULL;
            if (!ARRAY_PUSH(status->awaited, tracks[i].awaited.items[0]))
                return false;
        } else if (status->awaited.count) {
            continue;
        }
        if (!oldest || operation->begin_ns < oldest->unfinished.items[0].begin_ns)
            oldest = &tracks[i];
    }
    if (!oldest)
        return true;
    status->call = site_name(site_of(process, oldest->unfinished.items[0].site));
    status->meaning = process_meaning(process, oldest->unfinished.items[0].site);
    status->comm = oldest->unfinished.items[0].comm;
    status->for_ns = end_ns - oldest->unfinished.items[0].begin_ns;
    status->waits_on_gpu = true;
    status->is_only_enqueued = !status->awaited.count;
    return status->awaited.count || ARRAY_PUSH(status->awaited, oldest->awaited.items[0]);
}

static void note_other_threads(struct rank_status *status, const struct thread_status *threads,
                               int64_t end_ns)
{
    const struct process *process = &status->reader->process;

    for (size_t i = 0; status->call && i < process->threads.count; i++) {
        if (is_in_mpi(process, &threads[i], end_ns) || open_operation(process, &threads[i]))
            continue;
        status->has_busy_thread |= end_ns - threads[i].last_event_ns < BUSY_NS;
        status->main_is_outside_mpi |=
            !status->waits_on_gpu && process->threads.items[i].system_id == process->system_id;
    }
}

/* The first thread that is in MPI speaks for the rank; without one, the last that did anything. */
static struct thread_status *choose_thread(const struct process *process,
                                           struct thread_status *threads, int64_t end_ns)
{
    struct thread_status *latest = threads;

    for (struct thread_status *thread = threads; thread < threads + process->threads.count;
         thread++) {
        if (process->threads.items[thread - threads].kind == TRACK_NAMED)
            continue;
        if (is_in_mpi(process, thread, end_ns))
            return thread;
        if ((thread->unfinished.count || !latest->unfinished.count) &&
            (thread->last_event_ns > latest->last_event_ns || !latest->unfinished.count))
            latest = thread;
    }
    return latest;
}

static bool describe(struct rank_status *status, struct thread_status *thread, int64_t end_ns)
{
    const struct process *process = &status->reader->process;
    const struct slice *call = open_call(process, thread);
    bool has_memory = true;

    status->was_left_by_error = call == &thread->failed;
    status->is_polling = !call && is_polling(thread, end_ns);
    status->pauses_between_polls =
        status->is_polling &&
        (thread->polls.observed_ns - thread->polls.estimated_ns) / POLL_PAUSE_NS >
            (int64_t)thread->polls.calls;
    status->peer = call ? call->peer : UNKNOWN;
    status->tag = call ? call->tag : UNKNOWN;
    status->for_ns = end_ns - (call ? call->begin_ns : thread->last_event_ns);
    if (is_in_mpi(process, thread, end_ns)) {
        const struct site *site = site_of(process, call ? call->site : thread->polls.site);
        bool is_hidden = is_in_hidden_call(process, thread);

        status->call = is_hidden ? "a hidden call" : site_name(site);
        status->meaning = site_meaning(is_hidden ? NULL : site);
        status->call_site = !is_hidden && site && site->name && *site->function ? site : NULL;
        status->comm = call ? call->comm : 0;
        for (size_t i = 0; i < thread->awaited.count; i++)
            has_memory &= ARRAY_PUSH(status->awaited, thread->awaited.items[i]);
    }
    for (size_t i = thread->unfinished.count; i--;) {
        const struct slice *slice = &thread->unfinished.items[i];
        if (slice != call)
            has_memory &= ARRAY_PUSH(status->spans,
                                     (struct open_span){site_name(site_of(process, slice->site)),
                                                        end_ns - slice->begin_ns});
    }
    return has_memory;
}

static enum rank_state state_of(const struct rank_status *status)
{
    const struct process *process = &status->reader->process;

    if (process->finished)
        return RANK_FINISHED;
    if (status->losses.counts[LOSS_STOPPED_RANKS])
        return RANK_UNKNOWN;
    if (!process->is_alive)
        return RANK_DEAD;
    return status->is_polling ? RANK_POLLING : status->call ? RANK_WAITING : RANK_RUNNING;
}

static struct losses losses_of_spool(const struct process *process, const struct flaws *flaws)
{
    struct rank_outcome outcome = {.dropped = (int64_t)process->dropped,
                                   .damaged_blocks = (int64_t)process->damaged_blocks,
                                   .unnamed = (int64_t)flaws->unnamed,
                                   .uncertain = (int64_t)flaws->uncertain,
                                   .has_wrapped = process->has_wrapped};

    if (process->stop_ticks)
        outcome.stopped_ns = MAX(process_local_ns(process, process->stop_ticks) -
                                     process_local_ns(process, process->first_ticks),
                                 1);
    return losses_of_rank(process, &outcome);
}

/* Keeps the last collective of each communicator of PyTorch's. */
static bool note_collective(struct rank_status *status, const struct thread_status *thread,
                            const struct event *end)
{
    if (end->kind != EVENT_END || !event_is_numbered_collective(end) || !thread->open.count)
        return true;
    const struct process *process = &status->reader->process;
    uint32_t site = thread->open.items[thread->open.count - 1].site;

    if (process_meaning(process, site).library != LIBRARY_TORCH ||
        !process_comm(process, end->comm))
        return true;
    if (!ARRAY_EXTEND(status->last_collectives, process->comms.count))
        return false;
    status->last_collectives.items[end->comm] = (struct last_collective){site, end->ordinal};
    return true;
}

static bool note_earlier_collectives(struct rank_status *status)
{
    const struct process *process = &status->reader->process;
    const last_collective_list *earlier = process->earlier ? &process->earlier->collectives : NULL;

    for (uint32_t i = 0; earlier && i < earlier->count; i++) {
        if (!process_comm(process, i) ||
            process_meaning(process, earlier->items[i].site).library != LIBRARY_TORCH)
            continue;
        if (!ARRAY_EXTEND(status->last_collectives, process->comms.count))
            return false;
        status->last_collectives.items[i] = earlier->items[i];
    }
    return true;
}

static bool read_rank_status(struct rank_status *status)
{
    struct reader *reader = status->reader;
    const struct process *process = &reader->process;
    struct thread_status *threads = calloc(process->threads.count + 1, sizeof *threads);
    struct event events[256];
    int64_t end_ns = process->until_ticks ? process_local_ns(process, process->until_ticks) : 0;
    struct flaws flaws = {0};
    bool has_memory = threads && note_earlier_collectives(status);

    for (size_t count; has_memory && (count = reader->read(reader, events, COUNT_OF(events)));) {
        for (size_t i = 0; i < count; i++)
            flaws_count(&flaws, process, &events[i]);
        for (const struct event *event = events; event < events + count; event++) {
            has_memory &= note_collective(status, &threads[event->thread], event) &&
                          follow(&threads[event->thread], event);
            end_ns =
                MAX(end_ns, event->time_ns + (event->kind == EVENT_POLLS ? event->observed_ns : 0));
        }
    }
    status->losses =
        process->is_final ? losses_of_final_rank(process) : losses_of_spool(process, &flaws);
    if (has_memory && !process->finished && !status->losses.counts[LOSS_STOPPED_RANKS])
        has_memory = describe(status, choose_thread(process, threads, end_ns), end_ns) &&
                     (status->call || describe_operations(status, threads, end_ns));
    if (has_memory)
        note_other_threads(status, threads, end_ns);
    status->state = state_of(status);
    status->end_ns = end_ns + (process->calibration.wall_ns - process->calibration.last_ns);
    for (size_t i = 0; threads && i < process->threads.count; i++) {
        ARRAY_FREE(threads[i].open);
        ARRAY_FREE(threads[i].unfinished);
        ARRAY_FREE(threads[i].awaited);
    }
    free(threads);
    return has_memory && !reader->out_of_memory;
}

static const char *name_the_outside(const struct job_status *job)
{
    bool has_nccl = false, has_mpi = false, has_torch = false;

    for (int32_t rank = 0; rank < job->world_size; rank++) {
        const struct reader *reader = job->ranks[rank].reader;

        has_nccl |= reader && process_has_nccl(&reader->process);
        has_mpi |= reader && process_calls(&reader->process, LIBRARY_MPI);
        has_torch |= reader && process_calls(&reader->process, LIBRARY_TORCH);
    }
    if (has_torch)
        return "outside communication";
    return !has_nccl ? "outside MPI" : has_mpi ? "outside MPI and NCCL" : "outside NCCL";
}

/* Keeps, by communicator, 1 more than the least number that a member has reached; and by
 * communicator and number, a hash of the collective's name, or 1 if the members disagree. */
static bool note_progress(const struct rank_status *status, struct map *progress)
{
    const struct process *process = &status->reader->process;

    for (uint32_t i = 1; i < process->comms.count; i++) {
        const struct comm *comm = &process->comms.items[i];
        struct last_collective last = i < status->last_collectives.count
                                          ? status->last_collectives.items[i]
                                          : (struct last_collective){0};
        uint64_t name = hash_add_text(0, site_name(site_of(process, last.site))), *value;

        if (comm->kind != COMM_OF_TORCH)
            continue;
        if (!(value = map_insert(progress, comm->id)))
            return false;
        *value = MIN(*value ?: UINT64_MAX, last.ordinal + 1);
        if (!(value = map_insert(progress, hash_add(comm->id, last.ordinal))))
            return false;
        *value = !*value || *value == name ? name : 1;
    }
    return true;
}

/* Without NCCL's own records, a rank that waits for its GPU is in no call. But its GPU cannot get
 * past a collective that another member has not enqueued, or has enqueued as another kind. */
static bool find_enqueued_waits(struct rank_status *status, const struct map *progress)
{
    const struct process *process = &status->reader->process;

    for (uint32_t i = 1; i < status->last_collectives.count; i++) {
        struct last_collective last = status->last_collectives.items[i];
        struct meaning meaning = process_meaning(process, last.site);
        uint64_t id = process->comms.items[i].id;
        struct event awaited = event_at(0, 0, EVENT_AWAIT_COLLECTIVE);

        if (!last.site || !(meaning.traits & CALL_ONLY_ENQUEUES) ||
            meaning.kind == KIND_CONSTRUCTOR ||
            (*map_find(progress, id) > last.ordinal &&
             *map_find(progress, hash_add(id, last.ordinal)) != 1))
            continue;
        awaited.comm = status->comm = i;
        awaited.ordinal = MIN(last.ordinal, *map_find(progress, id));
        status->call_site = site_of(process, last.site);
        status->call = site_name(status->call_site);
        status->call_site = *status->call_site->function ? status->call_site : NULL;
        status->meaning = meaning;
        status->waits_on_gpu = true;
        status->state = state_of(status);
        if (!ARRAY_PUSH(status->awaited, awaited))
            return false;
    }
    return true;
}

static bool find_waits_for_gpus(struct job_status *job)
{
    struct rank_status *end = job->ranks + job->world_size;
    struct map progress = {0};
    bool has_memory = true;

    for (struct rank_status *rank = job->ranks; has_memory && rank < end; rank++)
        has_memory = !rank->reader || !rank_is_known(rank) || note_progress(rank, &progress);
    for (struct rank_status *rank = job->ranks; has_memory && rank < end; rank++)
        if ((rank->state == RANK_RUNNING || rank->state == RANK_DEAD) && !rank->call)
            has_memory = find_enqueued_waits(rank, &progress);
    map_free(&progress);
    return has_memory;
}

bool job_status_read(struct job_status *job)
{
    int64_t end_ns = INT64_MIN;

    job->outside = name_the_outside(job);
    for (struct rank_status *rank = job->ranks; rank < job->ranks + job->world_size; rank++) {
        if (!rank->reader)
            continue;
        if (!read_rank_status(rank))
            return false;
        job->is_running |= rank->reader->process.is_alive && !rank->reader->process.finished;
        end_ns = MAX(end_ns, rank->end_ns);
        losses_add(&job->losses, &rank->losses);
    }
    if (!find_waits_for_gpus(job))
        return false;
    /* In a dead job, a rank was where it is at least until the last of the others did something. */
    for (struct rank_status *rank = job->ranks; rank < job->ranks + job->world_size; rank++) {
        if (rank->state != RANK_DEAD)
            continue;
        int64_t longer_ns =
            (int64_t)MIN((uint64_t)end_ns - (uint64_t)rank->end_ns, UINT64_C(1) << 60);
        rank->for_ns += longer_ns;
        for (size_t i = 0; i < rank->spans.count; i++)
            rank->spans.items[i].for_ns += longer_ns;
    }
    return true;
}

void job_status_free(struct job_status *job)
{
    for (int32_t rank = 0; job->ranks && rank < job->world_size; rank++) {
        ARRAY_FREE(job->ranks[rank].spans);
        ARRAY_FREE(job->ranks[rank].awaited);
        ARRAY_FREE(job->ranks[rank].last_collectives);
    }
    free(job->ranks);
}
