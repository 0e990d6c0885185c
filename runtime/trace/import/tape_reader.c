#include "trace/import/tape_reader.h"

#include "base/hash.h"
#include "trace/model/guessed_requests.h"

#include <string.h>

enum {
    BUFFERED_EVENTS = 1024,
    BATCH_DETAILS_SIZE = 64 << 10,
    /* A salted flow is its salt, the number of its site and its id, if all three fit. */
    FLOW_ID_BITS = 32,
    FLOW_SITE_BITS = 5,
    FLOW_SALT_BITS = 15,
    HASHED_FLOW_BIT = FLOW_ID_BITS + FLOW_SITE_BITS + FLOW_SALT_BITS
};

struct playback {
    struct tape_cursor cursor;
    struct details_cache cache;
    ARRAY(unsigned char) details; /* of the last batch */
    uint32_t flow_sites[1 << FLOW_SITE_BITS];
    size_t flow_site_count;
};

struct tape_reader {
    struct reader reader;
    struct import_space *space;
    struct tape tape;
    struct import_totals totals;
    int64_t offset_ns;
    uint64_t flow_salt;
    struct playback *playback;
    bool is_exhausted;
    struct guessed_requests *guesses;
};

static int64_t shifted(int64_t time_ns, int64_t offset_ns)
{
    int64_t sum;

    return __builtin_add_overflow(time_ns, offset_ns, &sum) ? time_ns : sum;
}

static uint64_t salted_flow(struct playback *playback, const struct event *flow, uint64_t salt)
{
    size_t number = 0;

    while (number < playback->flow_site_count && playback->flow_sites[number] != flow->site)
        number++;
    if (number == COUNT_OF(playback->flow_sites) || flow->flow >> FLOW_ID_BITS ||
        salt >> FLOW_SALT_BITS)
        return hash_add(hash_add(hash_add(0, salt), flow->site), flow->flow) >>
                   (64 - HASHED_FLOW_BIT) |
               UINT64_C(1) << HASHED_FLOW_BIT;
    if (number == playback->flow_site_count)
        playback->flow_sites[playback->flow_site_count++] = flow->site;
    return (salt << FLOW_SITE_BITS | number) << FLOW_ID_BITS | flow->flow;
}

/* Viewers pair these across processes, so equal ids of different files would be one operation. */
static void salt_legacy_id(struct details *details, uint64_t salt)
{
    struct detail detail;

    for (size_t end = 0; details_next(details, &end, &detail);) {
        if (!detail.is_field || detail.type != DETAIL_INTEGER || strcmp(detail.key, "id") != 0)
            continue;
        uint64_t id =
            hash_add(hash_add(0, salt), (uint64_t)detail.integer) >> (64 - HASHED_FLOW_BIT);

        memcpy(details->bytes + end - sizeof id, &id, sizeof id);
    }
}

/* The buffer may move only while nothing points into it. */
static bool has_room(const struct playback *playback, uint64_t ticket)
{
    return !playback->details.count ||
           ticket_span(ticket) <= playback->details.capacity - playback->details.count;
}

static const struct details *fetch_details(struct playback *playback, uint64_t ticket)
{
    const struct details *details = details_cache_get(&playback->cache, ticket);
    size_t span = ticket_span(ticket);

    if (!details || !ARRAY_RESERVE(playback->details, MAX(span, BATCH_DETAILS_SIZE)))
        return NULL;
    playback->details.count += span;
    return memcpy(playback->details.items + playback->details.count - span, details, span);
}

static size_t read_batch(struct tape_reader *self, struct event *events, size_t room)
{
    struct playback *playback = self->playback;
    struct event *event = events;

    playback->details.count = 0;
    for (const struct event *next;
         event < events + room && (next = tape_peek(&playback->cursor));) {
        uint64_t ticket = event_ticket(next);

        if (!has_room(playback, ticket))
            break;
        *event = *next;
        if (ticket && !(event->details = fetch_details(playback, ticket))) {
            playback->cursor.failed = true;
            break;
        }
        event->time_ns = shifted(event->time_ns, self->offset_ns);
        if (event->flags & EVENT_HAS_ARROW)
            event->sent_ns = shifted(event->sent_ns, self->offset_ns);
        if (event->kind == EVENT_FLOW && self->flow_salt)
            event->flow = salted_flow(playback, event, self->flow_salt);
        if (event->kind == EVENT_OTHER && ticket && self->flow_salt && is_legacy_async(event->tag))
            salt_legacy_id((struct details *)event->details, self->flow_salt);
        playback->cursor.at += sizeof *event;
        event++;
    }
    self->reader.out_of_memory |= playback->cursor.failed;
    return (size_t)(event - events);
}

static void stop_playback(struct tape_reader *self)
{
    if (self->playback) {
        tape_cursor_free(&self->playback->cursor);
        details_cache_free(&self->playback->cache);
        ARRAY_FREE(self->playback->details);
    }
    free(self->playback);
    self->playback = NULL;
}

static void start_over(struct reader *reader)
{
    struct tape_reader *self = (struct tape_reader *)reader;

    stop_playback(self);
    guessed_requests_free(&self->guesses);
    self->is_exhausted = false;
}

static size_t read_events(struct reader *reader, struct event *events, size_t room)
{
    struct tape_reader *self = (struct tape_reader *)reader;

    if (self->is_exhausted)
        return 0;
    if (!self->playback) {
        if (!(self->playback = malloc(sizeof *self->playback))) {
            reader->out_of_memory = true;
            return 0;
        }
        *self->playback =
            (struct playback){.cursor = {.space = self->space,
                                         .rest = self->tape,
                                         .buffer_size = BUFFERED_EVENTS * sizeof *events},
                              .cache.space = self->space};
    }
    size_t count = read_batch(self, events, room);
    if (!count) {
        stop_playback(self);
        self->is_exhausted = true;
    }
    return count;
}

static size_t read_version_1(struct reader *reader, struct event *events, size_t room)
{
    return guessed_requests_read(&((struct tape_reader *)reader)->guesses, reader, read_events,
                                 events, room);
}

static void close_reader(struct reader *reader)
{
    start_over(reader);
    import_space_release(((struct tape_reader *)reader)->space);
    process_free(&reader->process);
    free(reader);
}

struct reader *tape_reader_open(const struct import *import, struct import_output *output)
{
    struct tape_reader *self = malloc(sizeof *self);

    if (!self)
        return NULL;
    *self = (struct tape_reader){
        .reader = {.process = output->process,
                   .read = import->event_format == 1 ? read_version_1 : read_events,
                   .rewind = start_over,
                   .close = close_reader},
        .space = space_share(import->space),
        .tape = output->events.tape,
        .totals = import->totals};
    self->reader.process.is_final = true;
    self->reader.process.end_ns = import->totals.last_ns;
    output->process = (struct process){0};
    return &self->reader;
}

const struct import_totals *import_reader_totals(const struct reader *reader)
{
    return &((const struct tape_reader *)reader)->totals;
}

void import_reader_shift(struct reader *reader, int64_t offset_ns, uint64_t flow_salt)
{
    struct tape_reader *self = (struct tape_reader *)reader;
    int64_t change_ns = (int64_t)((uint64_t)offset_ns - (uint64_t)self->offset_ns);

    for (size_t i = 0; i < reader->process.sync_points.count; i++) {
        struct sync_point_block *at = &reader->process.sync_points.items[i].at;

        at->time_ns = shifted(at->time_ns, change_ns);
        if (at->issued_ns != NO_SYNC_TIME)
            at->issued_ns = shifted(at->issued_ns, change_ns);
    }
    reader->process.end_ns = shifted(self->totals.last_ns, offset_ns);
    self->offset_ns = offset_ns;
    self->flow_salt = self->totals.is_described ? 0 : flow_salt;
}
