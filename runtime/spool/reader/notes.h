/* Turns the program's own records, other than begins and ends, into events. */
#ifndef RANKWEAVE_SPOOL_READER_NOTES_H
#define RANKWEAVE_SPOOL_READER_NOTES_H

#include "base/map.h"
#include "spool/reader/cursor.h"

enum {
    NOTE_EVENT_LIMIT = 3,
    /* For the details of the events that one record leads to. */
    NOTE_ROOM = NOTE_SIZE_LIMIT + 512
};

/* The `tag` of an unordered slice whose times are ticks. */
#define UNORDERED_IN_TICKS 'T'

struct open_range {
    uint64_t stack, ticks;
    uint32_t thread, site;
    details_buffer details;
};

struct note_decoder {
    ARRAY(struct open_range) ranges;
    struct code *code;
    struct map sizes;      /* of the allocations that are live */
    struct map pool_bytes; /* by site */
    /* The details of the events so far. Emptying it ends their life. */
    unsigned char *room;
    size_t used, capacity;
    details_buffer draft;
    bool out_of_memory;
};

static inline enum note_type note_type_of(const struct record *record)
{
    return (enum note_type)(record->site >> ROLE_SHIFT);
}

/* False if the room must be emptied before the next record. */
static inline bool note_decoder_has_room(const struct note_decoder *decoder)
{
    return !decoder->used || decoder->capacity - decoder->used >= NOTE_ROOM;
}

/* Gives the event a copy of the details, of NOTE_SIZE_LIMIT at most. */
void note_decoder_attach(struct note_decoder *decoder, struct event *event,
                         const struct details *details);
/* Adds a NOTE_ARGUMENTS to those that a span has so far. */
void note_decoder_add_arguments(struct note_decoder *decoder, const struct record *record,
                                details_buffer *arguments);
/* Gives the end of a call the path of its file, unless that is NULL, and the stack of its site, if
 * that has one. */
void note_decoder_describe_call(struct note_decoder *decoder, struct event *end, uint32_t site,
                                const char *path);
/* For all other notes. Returns how many events it made. An unordered event has the phase 'b' or 'e'
 * and its id in `flow`, or 'X', its start in `bytes` and its end in `flow`, as they were given.
 * UNORDERED_IN_TICKS is like 'X', and 'f' has its ticks in `bytes` and its id in `flow`. */
size_t note_decode(struct note_decoder *decoder, const struct record *record, int64_t time_ns,
                   struct event events[NOTE_EVENT_LIMIT]);
void note_decoder_free(struct note_decoder *decoder);

/* The name of an unordered slice's track, and the rest of its details, which are put in `buffer`.
 */
MUST_CHECK const char *unordered_track(const struct event *event, details_buffer *buffer);

#endif
