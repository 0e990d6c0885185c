/* The state of one reading, and the steps that share it. */
#ifndef RANKWEAVE_TRACE_FORMATS_PERFETTO_DECODER_H
#define RANKWEAVE_TRACE_FORMATS_PERFETTO_DECODER_H

#include "base/map.h"
#include "trace/formats/perfetto/perfetto_reader.h"
#include "trace/formats/perfetto/protobuf.h"
#include "trace/formats/perfetto/schema.h"

#include <sys/types.h>

enum {
    ANCESTOR_LIMIT = 64 /* the parents of tracks may form a circle */
};

typedef ARRAY(char) text_buffer;

struct known_clock {
    uint64_t id; /* 0 if the slot is free */
    uint64_t unit_ns;
    uint64_t latest;
    uint64_t offset_ns; /* to the trace's clock; it wraps */
    bool is_incremental;
};

struct sequence {
    uint64_t stretch; /* 0 if another producer wrote it */
    bool has_state;
    uint64_t default_clock, default_track;
    text_buffer event_defaults; /* a TrackEventDefaults */
    struct map counter_totals;  /* of incremental tracks, by uuid: the bits of a double */
    /* Older producers name no track, and count their times from those of a thread's descriptor. */
    uint64_t thread_track, time_us, thread_time_us;
    struct known_clock clocks[4];
    struct map interned; /* to 1 more than an offset in `texts` */
    text_buffer texts;
    ARRAY(size_t) entered_tracks; /* on which it may have open slices */
};

struct known_track {
    uint64_t uuid, parent;
    uint64_t descriptor_hash;
    char *name, *pid_text; /* or NULL */
    int64_t pid, tid;
    bool is_process, is_thread, is_counter, is_incremental;
    bool is_named; /* its name has been handed on */
    int64_t multiplier;
    uint64_t counter_type;
    /* Of our own threads: what has to be closed if a piece is lost. */
    uint64_t sequence, depth;
    bool is_listed; /* among that sequence's entered tracks */
    int64_t latest_ns;
};

struct decoder {
    struct json_handler handler;
    struct perfetto_findings *findings;
    bool is_stopped, out_of_memory;
    int fd;
    off_t start; /* of the trace in the file; negative once it has been searched for descriptors */

    /* Each map leads to 1 more than an index in the array after it. */
    struct map sequence_of_id;
    ARRAY(struct sequence) sequences;
    struct map track_of_uuid, process_of_pid;
    ARRAY(struct known_track) tracks;

    struct sequence *sequence; /* of the packet at hand */
    uint64_t trace_clock;
    struct known_clock clocks[SEQUENCE_CLOCK];

    unsigned omissions; /* of the event at hand: a bit for each kind */
    details_buffer details;
    text_buffer name, category, key, value, json;
    char tid_text[32];
};

static inline bool decoder_check(struct decoder *decoder, bool allocated)
{
    decoder->out_of_memory |= !allocated;
    return allocated;
}

static inline void decoder_emit(struct decoder *decoder, struct import_event *event)
{
    decoder->findings->events++;
    if (decoder->handler.event && !decoder->is_stopped)
        decoder->is_stopped = !decoder->handler.event(decoder->handler.context, event);
}

/* sequences.c */

/* Appends the bytes and a NUL that is not counted; a NUL among them becomes an invalid byte.
 * Returns the buffer's text, or "" when memory runs out. */
const char *append_text(struct decoder *decoder, text_buffer *buffer, struct bytes bytes);

static inline struct bytes bytes_of(const char *text)
{
    return (struct bytes){(const unsigned char *)text, strlen(text)};
}

static inline const char *set_text(struct decoder *decoder, text_buffer *buffer, struct bytes bytes)
{
    buffer->count = 0;
    return append_text(decoder, buffer, bytes);
}

MUST_CHECK bool select_sequence(struct decoder *decoder, uint64_t id);
void clear_sequence(struct sequence *sequence);
/* Makes it the thread of the sequence's events that name no track. */
void follow_thread(struct decoder *decoder, uint64_t uuid, struct bytes thread);
void read_defaults(struct decoder *decoder, struct bytes defaults);
void read_interned(struct decoder *decoder, struct bytes interned);
/* NULL if it is not defined. */
const char *interned_text(const struct decoder *decoder, unsigned table, uint64_t iid);
void read_snapshot(struct decoder *decoder, struct bytes snapshot);
/* For a TrackEvent that has its time in itself, in microseconds. False if it has none. */
MUST_CHECK bool read_old_time(struct decoder *decoder, struct bytes event, int64_t *time_ns);
/* False if the clock is not known, or the time is out of range. */
MUST_CHECK bool convert_time(struct decoder *decoder, uint64_t clock, uint64_t timestamp,
                             int64_t *time_ns);

/* annotation_reader.c */

/* Adds it to the details. False if it is damaged, or they would be too large. */
MUST_CHECK bool read_annotation(struct decoder *decoder, struct bytes annotation, bool is_field);
/* Appends `,"key":value`, or `,value` if it has no key. */
MUST_CHECK bool append_member(struct decoder *decoder, text_buffer *json, struct detail member);
/* Makes an object or an array of the members that were appended from `first` on. */
MUST_CHECK bool enclose_members(struct decoder *decoder, text_buffer *json, size_t first,
                                bool is_object);
/* Leaves it in `json` with no white space. False if it is not valid. */
MUST_CHECK bool check_json(struct decoder *decoder, struct bytes text);

/* track_reader.c */

/* Adds one that has no descriptor. NULL when memory runs out; valid until the next call. */
MUST_CHECK struct known_track *track_of(struct decoder *decoder, uint64_t uuid);
void read_track(struct decoder *decoder, struct bytes packet, struct bytes descriptor);
/* Reads a descriptor that older producers write outside any track's. */
void read_old_descriptor(struct decoder *decoder, const struct field *descriptor);
/* The track itself or its nearest ancestor that is a thread or a process, or NULL. */
const struct known_track *owner_of_track(const struct decoder *decoder,
                                         const struct known_track *track);
/* Sets the pid and the tid. It may use the details for an event of its own. */
void place_on_track(struct decoder *decoder, struct known_track *track, struct import_event *event);
/* Ends the open slices of the sequence at hand, whose real ends may be lost. */
void end_open_slices(struct decoder *decoder, uint64_t sequence);

/* late_tracks.c */

/* Perfetto reads all descriptors before any event. So if this track or an ancestor of it has had
 * none yet, the file is searched for them, once. That may use the details. */
void look_for_descriptor(struct decoder *decoder, uint64_t uuid);

/* counter_reader.c */

/* Makes the event the next sample of the track, whose series it adds to the details. */
MUST_CHECK bool read_counter(struct decoder *decoder, const struct known_track *track,
                             const struct field *value, struct import_event *event);
/* Hands on the samples that a TrackEvent has beside itself, and may use the details for that.
 * Returns the one of its thread's time, or UNKNOWN. */
int64_t read_extra_counters(struct decoder *decoder, struct bytes event, int64_t time_ns);

/* typed_arguments.c */

/* A SourceLocation as a JSON object, in `json`. */
struct bytes location_as_json(struct decoder *decoder, struct bytes location);
/* Adds an event's source location, task and log message to the details. */
MUST_CHECK bool read_typed_arguments(struct decoder *decoder, struct bytes event);

/* event_reader.c */

/* What a packet has beside its TrackEvent. */
struct event_packet {
    struct bytes packet, event;
    uint64_t sequence, own_phase;
    int64_t time_ns;
    bool has_fields;
};

/* False if it is damaged. */
MUST_CHECK bool read_track_event(struct decoder *decoder, const struct event_packet *packet);

#endif
