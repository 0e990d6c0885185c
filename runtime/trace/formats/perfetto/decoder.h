/* The state of one reading, and the steps that share it. */
#ifndef RANKWEAVE_TRACE_FORMATS_PERFETTO_DECODER_H
#define RANKWEAVE_TRACE_FORMATS_PERFETTO_DECODER_H

#include "base/map.h"
#include "trace/formats/perfetto/perfetto_reader.h"
#include "trace/formats/perfetto/protobuf.h"
#include "trace/formats/perfetto/schema.h"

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
    double total;
    /* Of our own threads: what has to be closed if a piece is lost. */
    uint64_t sequence, depth;
    bool is_listed; /* among that sequence's entered tracks */
    int64_t latest_ns;
};

/* The earliest event so far with a `flow_ids` entry, which will be that flow's start. */
struct flow_start {
    uint64_t id, track;
    int64_t time_ns;
};

struct decoder {
    struct json_handler handler;
    struct perfetto_findings *findings;
    bool is_stopped, out_of_memory;

    /* Each map leads to 1 more than an index in the array after it. */
    struct map sequence_of_id;
    ARRAY(struct sequence) sequences;
    struct map track_of_uuid, process_of_pid;
    ARRAY(struct known_track) tracks;
    struct map start_of_flow;
    ARRAY(struct flow_start) flow_starts;

    struct sequence *sequence; /* of the packet at hand */
    uint64_t trace_clock;
    struct known_clock clocks[SEQUENCE_CLOCK];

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

static inline const char *set_text(struct decoder *decoder, text_buffer *buffer, struct bytes bytes)
{
    buffer->count = 0;
    return append_text(decoder, buffer, bytes);
}

MUST_CHECK bool select_sequence(struct decoder *decoder, uint64_t id);
void clear_sequence(struct sequence *sequence);
void read_defaults(struct decoder *decoder, struct bytes defaults);
void read_interned(struct decoder *decoder, struct bytes interned);
/* NULL if it is not defined. */
const char *interned_text(const struct decoder *decoder, unsigned table, uint64_t iid);
void read_snapshot(struct decoder *decoder, struct bytes snapshot);
/* False if the clock is not known, or the time is out of range. */
MUST_CHECK bool convert_time(struct decoder *decoder, uint64_t clock, uint64_t timestamp,
                             int64_t *time_ns);

/* annotation_reader.c */

/* Adds it to the details. False if it is damaged, or they would be too large. */
MUST_CHECK bool read_annotation(struct decoder *decoder, struct bytes annotation, bool is_field);
/* Leaves it in `json` with no white space. False if it is not valid. */
MUST_CHECK bool check_json(struct decoder *decoder, struct bytes text);

/* track_reader.c */

/* Adds one that has no descriptor. NULL when memory runs out; valid until the next call. */
MUST_CHECK struct known_track *track_of(struct decoder *decoder, uint64_t uuid);
void read_track(struct decoder *decoder, struct bytes packet, struct bytes descriptor);
/* Sets the pid and the tid. It may use the details for an event of its own. */
void place_on_track(struct decoder *decoder, struct known_track *track, struct import_event *event);
/* Ends the open slices of the sequence at hand, whose real ends may be lost. */
void end_open_slices(struct decoder *decoder, uint64_t sequence);

/* flow_reader.c */

void read_flow_ids(struct decoder *decoder, struct bytes event, uint64_t track, int64_t time_ns);
void release_flow_starts(struct decoder *decoder);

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
