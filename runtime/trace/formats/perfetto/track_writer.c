#include "trace/formats/perfetto/track_writer.h"

#include "base/hash.h"
#include "trace/model/meaning_words.h"

#include <inttypes.h>
#include <stdio.h>

static const struct shown_process *owner_of(const struct stream_setup *setup, uint32_t thread)
{
    return &setup->shown[setup->process->threads.items[thread].subprocess];
}

/* A uuid of 0 is the root. Processes are even, threads odd, and counters far above both. */
static uint64_t uuid_of_process(const struct shown_process *shown)
{
    return 2 * (uint64_t)(uint32_t)shown->pid + 2;
}

uint64_t uuid_of_thread(const struct stream_setup *setup, uint32_t thread)
{
    return setup->process->threads.items[thread].kind == TRACK_ASYNC
               ? uuid_of_process(owner_of(setup, thread))
               : 2 * (uint64_t)(uint32_t)setup->tids[thread] + 1;
}

static char *open_track(char *packet, const struct stream *stream)
{
    return open_message(put_sequence(packet, stream), PACKET_TRACK);
}

void write_ordering(struct stream *stream)
{
    char *packet = open_packet(stream, 0);

    if (!packet)
        return;
    char *track = open_track(packet, stream), *at = put_number(track, TRACK_UUID, 0);
    at = put_number(at, TRACK_PROCESS_ORDERING, ORDERING_EXPLICIT);
    at = put_number(at, TRACK_THREAD_ORDERING, ORDERING_EXPLICIT);
    close_packet(stream, packet, close_message(track, at));
}

void write_process_track(struct stream *stream, const struct shown_process *shown)
{
    const char *name = shown->name ? shown->name : "";
    const char *pid_text = shown->pid_text ? shown->pid_text : "";

    if (!stretch_adds_track(stream->encoder, uuid_of_process(shown)))
        return;
    char *packet = open_packet(
        stream, TEXT_FIELD_SIZE(strlen(name) + strlen(shown->labels) + strlen(pid_text)));
    if (!packet)
        return;
    char *track = open_track(packet, stream);
    char *at = put_number(track, TRACK_UUID, uuid_of_process(shown));
    char *process =
        open_message(put_number(at, TRACK_ORDER_RANK, (uint64_t)shown->sort_index), TRACK_PROCESS);

    at = put_number(process, PROCESS_PID, (uint64_t)shown->pid);
    if (shown->name)
        at = put_text(at, PROCESS_NAME, name);
    if (*shown->labels)
        at = put_text(at, PROCESS_LABELS, shown->labels);
    at = close_message(track, close_message(process, at));
    close_packet(stream, packet,
                 shown->pid_text ? put_text(at, PACKET_OWN_PID_TEXT, pid_text) : at);
}

void write_thread_track(struct stream *stream, uint32_t index)
{
    const struct thread *thread = &stream->setup.process->threads.items[index];
    const struct shown_process *shown = owner_of(&stream->setup, index);

    stream->tracks[index].stretch = stream->encoder->stretch;
    write_process_track(stream, shown);
    char *packet = thread->kind == TRACK_ASYNC
                       ? NULL
                       : open_packet(stream, TEXT_FIELD_SIZE(sizeof thread->name));
    if (!packet)
        return;
    char *track = open_track(packet, stream);
    char *at = put_number(track, TRACK_UUID, stream->tracks[index].uuid);

    if (thread->sort_index)
        at = put_number(at, TRACK_ORDER_RANK, (uint64_t)thread->sort_index);
    char *ids = open_message(at, TRACK_OF_THREAD);
    at = put_number(ids, THREAD_PID, (uint64_t)shown->pid);
    at = put_number(at, THREAD_TID, (uint64_t)stream->setup.tids[index]);
    at = put_text(at, THREAD_NAME, *thread->name ? thread->name : "thread");
    at = close_message(track, close_message(ids, at));
    if (thread->role != TRACK_ROLE_PROGRAM)
        at = put_text(at, PACKET_OWN_ROLE, track_role_word(thread->role));
    close_packet(stream, packet,
                 thread->kind == TRACK_NAMED
                     ? put_number(at, PACKET_OWN_IS_TRACK, true)
                     : put_number(at, PACKET_OWN_SYSTEM_TID, (uint64_t)thread->system_id));
}

/* Perfetto takes a slice's thread times from this counter's values at its two ends. */
uint64_t write_thread_time_track(struct stream *stream, uint32_t thread)
{
    uint64_t uuid = stream->tracks[thread].uuid | UINT64_C(1) << 61;
    char *packet = stretch_adds_track(stream->encoder, uuid) ? open_packet(stream, 0) : NULL;

    if (!packet)
        return uuid;
    char *track = open_track(packet, stream), *at = put_number(track, TRACK_UUID, uuid);
    char *counter =
        open_message(put_number(at, TRACK_PARENT, stream->tracks[thread].uuid), TRACK_COUNTER);

    at = close_message(counter, put_number(counter, COUNTER_TYPE, COUNTS_THREAD_TIME));
    close_packet(stream, packet, close_message(track, at));
    return uuid;
}

static bool has_text(const struct detail *detail)
{
    return detail->type == DETAIL_STRING || detail->type == DETAIL_JSON;
}

/* In JSON, Perfetto also takes a string that holds a number. */
static bool make_numeric(struct detail *series)
{
    if (!has_text(series))
        return series->type != DETAIL_BOOL;
    const char *text = series->text;
    char *end;

    series->type = DETAIL_REAL;
    series->real = strtod(text, &end);
    return end != text && !*end;
}

/* The id of an imported counter is part of its tracks' names. NULL if it has none. */
static const char *id_of(const struct details *details, char digits[24])
{
    struct detail field;

    for (size_t offset = 0; details_next(details, &offset, &field);) {
        if (!field.is_field || strcmp(field.key, "id") != 0)
            continue;
        if (has_text(&field))
            return field.text;
        snprintf(digits, 24, "%" PRId64, field.integer);
        return field.type == DETAIL_INTEGER ? digits : NULL;
    }
    return NULL;
}

/* Returns its uuid, or 0 when memory runs out. */
static uint64_t write_counter_track(struct stream *stream, const struct shown_process *shown,
                                    const char *name, const char *id, const char *key)
{
    struct encoder *encoder = stream->encoder;

    if (!ARRAY_RESERVE(encoder->draft, strlen(name) + (id ? strlen(id) : 0) + strlen(key) + 8)) {
        encoder->failed = true;
        return 0;
    }
    char *title = encoder->draft.items, *end = stpcpy(title, name);
    end = stpcpy(stpcpy(id ? stpcpy(stpcpy(end, " id: "), id) : end, " "), key);
    size_t length = (size_t)(end - title);
    uint64_t uuid = hash_add_bytes(uuid_of_process(shown) << 24, title, length) >> 1 | UINT64_C(1)
                                                                                           << 62;

    if (!stretch_adds_track(encoder, uuid))
        return uuid;
    write_process_track(stream, shown);
    char *packet = open_packet(stream, TEXT_FIELD_SIZE(length));
    if (!packet)
        return 0;
    char *track = open_track(packet, stream), *at = put_number(track, TRACK_UUID, uuid);
    at = put_text(put_number(at, TRACK_PARENT, uuid_of_process(shown)), TRACK_NAME, title);
    close_packet(stream, packet, close_message(track, put_bytes(at, TRACK_COUNTER, "", 0)));
    return uuid;
}

void write_counter_values(struct stream *stream, const struct event *event, const char *name)
{
    const struct details *details = event_details(event);
    char digits[24];
    const char *id = id_of(details, digits);
    struct detail series;

    for (size_t offset = 0; details_next(details, &offset, &series);) {
        if (series.is_field || !make_numeric(&series))
            continue;
        stretch_continue(stream);
        uint64_t uuid = write_counter_track(stream, owner_of(&stream->setup, event->thread), name,
                                            id, series.key);
        char *packet = uuid ? open_packet(stream, 0) : NULL;
        if (!packet)
            return;
        char *value = open_message(put_sequence(packet, stream), PACKET_TRACK_EVENT);
        char *at =
            put_number(put_number(value, TRACK_EVENT_TYPE, TYPE_COUNTER), TRACK_EVENT_TRACK, uuid);

        at = series.type == DETAIL_INTEGER
                 ? put_number(at, TRACK_EVENT_INTEGER, (uint64_t)series.integer)
                 : put_double(at, TRACK_EVENT_REAL, series.real);
        close_packet(stream, packet, put_time(close_message(value, at), stream, event->time_ns));
    }
}
