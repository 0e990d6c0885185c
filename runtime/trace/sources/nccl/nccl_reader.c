#include "trace/sources/nccl/nccl_reader.h"

#include "base/hash.h"
#include "spool/reader/reader_state.h"
#include "trace/model/nccl_functions.h"
#include "trace/sources/nccl/schedule.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

enum {
    EVENTS_PER_EDGE = 2,
    DETAILED_PER_READ = 32,
    BUFFERED_EDGES = 256
};

/* A site is numbered as the text of its function is. */
struct nccl_reader {
    struct reader reader;
    const struct process *leader, *own;
    const struct nccl_definitions *definitions;
    uint32_t first_comm; /* in the leader */
    struct nccl_schedule schedule;
    struct tape_cursor edges;
    const struct nccl_function *functions[NCCL_TEXT_LIMIT];
    details_buffer details[DETAILED_PER_READ];
};

static const struct nccl_shape *shape_of(const struct nccl_reader *self,
                                         const struct nccl_edge *edge)
{
    return &self->schedule.shapes.items[edge->shape];
}

static const struct nccl_comm_block *comm_of(const struct nccl_reader *self,
                                             const struct nccl_edge *edge)
{
    return &self->definitions->comms.items[shape_of(self, edge)->comm].block;
}

static bool has_started(const struct nccl_edge *edge)
{
    return edge->fate != NCCL_QUEUED && edge->fate != NCCL_ENQUEUED;
}

/* What all events of an edge have in common. */
static struct event envelope_of(const struct nccl_reader *self, const struct nccl_edge *edge)
{
    const struct nccl_shape *shape = shape_of(self, edge);
    enum site_kind kind = self->functions[shape->function]->kind;
    struct event event = event_at(edge->time_ns, edge->track, EVENT_END);

    if (edge->time_ns == NCCL_STILL_OPEN) {
        event.time_ns = process_local_ns(self->own, self->own->last_ticks);
        if (self->leader->open_until_ns)
            event.time_ns = MAX(event.time_ns, self->leader->open_until_ns);
    }
    event.comm = self->first_comm + shape->comm;
    event.bytes = nccl_bytes(nccl_text(self->definitions, shape->datatype), edge->count);
    if (shape->role != NCCL_COLLECTIVE || kind == KIND_ONE_TO_ALL || kind == KIND_ALL_TO_ONE)
        event.peer = process_world_rank(self->leader, event.comm, edge->peer);
    return event;
}

/* Its number names both ranks of the communicator, since a process may have several. */
static bool make_message(const struct nccl_reader *self, const struct nccl_edge *edge,
                         struct event *event)
{
    uint32_t own = (uint32_t)comm_of(self, edge)->own_rank, peer = (uint32_t)edge->peer;
    uint64_t pair = edge->is_end ? (uint64_t)peer << 32 | own : (uint64_t)own << 32 | peer;

    event->kind = edge->is_end ? EVENT_RECEIVE : EVENT_SEND;
    event->flags = EVENT_NUMBERED;
    event->number = hash_add(hash_add(0, pair), edge->ordinal);
    return event->peer != UNKNOWN &&
           (!self->leader->numbers_messages || event->time_ns >= self->leader->messages_from_ns);
}

/* Turns an envelope into what lies just inside the edge. False if nothing does. */
static bool make_inner_event(const struct nccl_reader *self, const struct nccl_edge *edge,
                             struct event *event)
{
    static const enum event_kind awaits[] = {[NCCL_COLLECTIVE] = EVENT_AWAIT_COLLECTIVE,
                                             [NCCL_SEND] = EVENT_AWAIT_SEND,
                                             [NCCL_RECEIVE] = EVENT_AWAIT_RECEIVE};
    const struct nccl_shape *shape = shape_of(self, edge);
    const struct nccl_function *function = self->functions[shape->function];

    if (edge->time_ns == NCCL_STILL_OPEN) {
        event->kind = (uint16_t)awaits[shape->role];
        event->flags = has_started(edge) ? 0 : EVENT_ESTIMATED;
        event->ordinal = edge->ordinal;
        return shape->role == NCCL_COLLECTIVE || event->peer != UNKNOWN;
    }
    if (edge->is_end ? edge->fate != NCCL_COMPLETED : !has_started(edge))
        return false;
    if (shape->role != NCCL_COLLECTIVE)
        return edge->is_end == (shape->role == NCCL_RECEIVE) && make_message(self, edge, event);
    if (function->kind != KIND_ALL_TO_ALL)
        return false;
    event->kind = edge->is_end ? EVENT_BARRIER_EXIT : EVENT_BARRIER_ENTER;
    event->flags = EVENT_ENDS_TOGETHER;
    event->ordinal = (uint64_t)function->number << 32 | edge->sequence;
    event->estimated_ns = edge->duration_ns;
    return true;
}

static bool add_text(const struct nccl_reader *self, details_buffer *details, const char *key,
                     uint8_t number)
{
    const char *text = nccl_text(self->definitions, number);

    return !*text || details_add_string(details, key, text);
}

static bool add_rate(details_buffer *details, const char *key, double rate)
{
    return details_add_integer(details, key, llround(fmin(rate, 0x1p53)));
}

static bool describe(const struct nccl_reader *self, const struct nccl_edge *edge, int64_t bytes,
                     details_buffer *details)
{
    const struct nccl_shape *shape = shape_of(self, edge);

    details->count = 0;
    if (!details_add_integer(details, "count", (int64_t)MIN(edge->count, INT64_MAX)) ||
        !add_text(self, details, "type", shape->datatype) ||
        !add_text(self, details, "algorithm", shape->algorithm) ||
        !add_text(self, details, "protocol", shape->protocol) ||
        (shape->channels && !details_add_integer(details, "channels", shape->channels)) ||
        (shape->role == NCCL_COLLECTIVE &&
         !details_add_integer(details, "sequence", edge->sequence)))
        return false;
    if (!has_started(edge))
        return details_add(details, &(struct detail){"enqueue_only", DETAIL_BOOL, .integer = 1});
    struct nccl_bandwidth bandwidth = nccl_bandwidth_of(
        self->functions[shape->function], bytes, comm_of(self, edge)->size, edge->duration_ns);
    return edge->fate != NCCL_COMPLETED || bytes == UNKNOWN ||
           (add_rate(details, "algorithm_bytes_per_s", bandwidth.algorithm) &&
            add_rate(details, "bus_bytes_per_s", bandwidth.bus));
}

static struct event end_of(struct nccl_reader *self, const struct nccl_edge *edge, struct event end,
                           details_buffer *details)
{
    if (shape_of(self, edge)->role == NCCL_COLLECTIVE) {
        end.flags |= EVENT_IS_COLLECTIVE;
        end.ordinal = edge->ordinal;
    }
    end.flags |= edge->fate == NCCL_COMPLETED || edge->fate == NCCL_ENQUEUED ? 0 : EVENT_UNFINISHED;
    end.flags |= has_started(edge) ? 0 : EVENT_ESTIMATED;
    self->reader.out_of_memory |= !describe(self, edge, end.bytes, details);
    event_set_details(&end, details_in(details));
    return end;
}

static size_t read_events(struct reader *reader, struct event *events, size_t room)
{
    struct nccl_reader *self = (struct nccl_reader *)reader;
    size_t count = 0, detailed = 0;

    for (const struct nccl_edge *edge;
         count + EVENTS_PER_EDGE <= room && detailed < DETAILED_PER_READ &&
         (edge = tape_peek(&self->edges));
         self->edges.at += sizeof *edge) {
        struct event envelope = envelope_of(self, edge);

        if (!edge->is_end) {
            events[count] = event_at(edge->time_ns, edge->track, EVENT_BEGIN);
            events[count++].site = shape_of(self, edge)->function;
        }
        events[count] = envelope;
        count += make_inner_event(self, edge, &events[count]);
        if (edge->is_end)
            events[count++] = end_of(self, edge, envelope, &self->details[detailed++]);
    }
    reader->out_of_memory |= self->edges.failed;
    return count;
}

static void start_over(struct reader *reader)
{
    struct nccl_reader *self = (struct nccl_reader *)reader;

    tape_cursor_free(&self->edges);
    self->edges = (struct tape_cursor){.space = self->schedule.space,
                                       .rest = self->schedule.edges,
                                       .buffer_size = BUFFERED_EDGES * sizeof(struct nccl_edge)};
}

static void close_reader(struct reader *reader)
{
    struct nccl_reader *self = (struct nccl_reader *)reader;

    for (size_t i = 0; i < DETAILED_PER_READ; i++)
        ARRAY_FREE(self->details[i]);
    tape_cursor_free(&self->edges);
    nccl_schedule_free(&self->schedule);
    import_space_release(self->schedule.space);
    process_free(&reader->process);
    free(self);
}

static bool add_comm(struct process *leader, const struct nccl_comm *given)
{
    const struct nccl_comm_block *block = &given->block;
    size_t group = MAX(leader->groups.count, 1);
    /* The lowest ids are MPI's. */
    struct comm comm = {block->hash > COMM_ID_SELF ? block->hash : ~block->hash,
                        (uint32_t)group,
                        0,
                        block->own_rank,
                        NULL,
                        COMM_OF_NCCL};

    if (!ARRAY_EXTEND(leader->groups, group + 1) || !ARRAY_PUSH(leader->comms, comm))
        return false;
    struct group *members = &leader->groups.items[group];
    *members = (struct group){.size = block->size, .lacks_members = true};
    return ARRAY_PUSH(members->runs, (struct group_run){{UNKNOWN, 0, block->size}, 0}) &&
           (!*given->name ||
            (leader->comms.items[leader->comms.count - 1].name = strdup(given->name)));
}

static bool add_comms(struct nccl_reader *self, struct process *leader)
{
    bool added = ARRAY_EXTEND(leader->comms, 1);

    self->first_comm = (uint32_t)leader->comms.count;
    for (size_t i = 0; added && i < self->definitions->comms.count; i++)
        added = add_comm(leader, &self->definitions->comms.items[i]);
    return added;
}

static bool add_sites(struct nccl_reader *self)
{
    for (size_t i = 0; i < self->schedule.shapes.count; i++) {
        uint8_t number = self->schedule.shapes.items[i].function;
        char name[sizeof "nccl" + NCCL_TEXT_SIZE];

        if (self->functions[number])
            continue;
        snprintf(name, sizeof name, "nccl%s", nccl_text(self->definitions, number));
        self->functions[number] = nccl_function_named(name);
        if (!process_set_site(&self->reader.process, number,
                              (const char *[]){name, NCCL_CATEGORY, NULL, NULL}, 0))
            return false;
        self->reader.process.sites.items[number].meaning =
            (struct meaning){(uint8_t)self->functions[number]->kind, LIBRARY_NCCL, 0};
    }
    return true;
}

/* The one subprocess stands for the spool's process, which may be a child of the rank's. */
static bool add_tracks(struct nccl_reader *self)
{
    struct process *process = &self->reader.process;
    bool added = process_add_subprocess(
        process, (struct subprocess){self->own->system_id, "", "", "", UNKNOWN});

    for (size_t i = 0; added && i < self->schedule.tracks.count; i++) {
        const struct nccl_track *track = &self->schedule.tracks.items[i];
        const struct comm *comm = &self->leader->comms.items[self->first_comm + track->comm];
        struct thread thread = {.kind = TRACK_NAMED, .subprocess = 1, .role = TRACK_ROLE_NCCL};
        char id[COMM_ID_TEXT_SIZE], suffix[16] = "";

        comm_id_text(comm->id, id);
        if (track->number)
            snprintf(suffix, sizeof suffix, " (%u)", track->number + 1);
        snprintf(thread.name, sizeof thread.name, "NCCL %.80s rank %d%s",
                 comm->name ? comm->name : id, comm->own_rank, suffix);
        added = ARRAY_PUSH(process->threads, thread);
    }
    return added;
}

bool spool_has_nccl(const struct reader *spool)
{
    return ((const struct spool_reader *)spool)->file.nccl.comms.count;
}

struct reader *nccl_reader_open(struct reader *spool, struct process *leader,
                                const struct nccl_progress *progress, struct import_space *space,
                                char error[ERROR_SIZE])
{
    struct spool_file *file = &((struct spool_reader *)spool)->file;
    struct nccl_reader *self = calloc(1, sizeof *self);

    snprintf(error, ERROR_SIZE, OUT_OF_MEMORY);
    if (!self)
        return NULL;
    self->reader =
        (struct reader){.read = read_events, .rewind = start_over, .close = close_reader};
    self->leader = leader;
    self->own = &spool->process;
    self->definitions = &file->nccl;
    self->schedule.space = space_share(space);
    if (nccl_schedule_make(&self->schedule, file, progress) && add_comms(self, leader) &&
        add_sites(self) && add_tracks(self)) {
        start_over(&self->reader);
        return &self->reader;
    }
    if (errno != ENOMEM)
        snprintf(error, ERROR_SIZE, "cannot sort NCCL's operations in a temporary file: %s",
                 strerror(errno));
    close_reader(&self->reader);
    return NULL;
}
