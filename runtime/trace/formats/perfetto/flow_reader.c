/* Other producers' `flow_ids`. They do not say where a flow starts: that is at the earliest of its
 * events, which need not be the first in the file. */
#include "trace/formats/perfetto/decoder.h"

enum {
    HELD_START_LIMIT = 1 << 18
};

static void emit_part(struct decoder *decoder, struct flow_start at, char phase)
{
    struct known_track *track = track_of(decoder, at.track);
    struct import_event event = {.phase = phase,
                                 .name = "flow",
                                 .has_id = true,
                                 .id.number = (int64_t)at.id,
                                 .binds_to_enclosing = phase == 'f',
                                 .time_ns = at.time_ns};

    if (!track)
        return;
    place_on_track(decoder, track, &event);
    decoder_emit(decoder, &event);
}

void release_flow_starts(struct decoder *decoder)
{
    for (size_t i = 0; i < decoder->flow_starts.count; i++)
        emit_part(decoder, decoder->flow_starts.items[i], 's');
    decoder->flow_starts.count = 0;
    map_free(&decoder->start_of_flow);
}

static void add_step(struct decoder *decoder, struct flow_start step)
{
    if (decoder->flow_starts.count == HELD_START_LIMIT)
        release_flow_starts(decoder);
    uint64_t *number = map_insert(&decoder->start_of_flow, step.id);

    if (!decoder_check(decoder, number))
        return;
    if (!*number) {
        if (decoder_check(decoder, ARRAY_PUSH(decoder->flow_starts, step)))
            *number = decoder->flow_starts.count;
        return;
    }
    struct flow_start *start = &decoder->flow_starts.items[*number - 1];
    emit_part(decoder, step.time_ns < start->time_ns ? *start : step, 't');
    if (step.time_ns < start->time_ns)
        *start = step;
}

void read_flow_ids(struct decoder *decoder, struct bytes event, uint64_t track, int64_t time_ns)
{
    for (struct field field; take_field(&event, &field);) {
        struct flow_start part = {field.value, track, time_ns};

        if (field.type == WIRE_BYTES)
            continue;
        if (field.number == TRACK_EVENT_FLOW || field.number == TRACK_EVENT_OLD_FLOW)
            add_step(decoder, part);
        else if (field.number == TRACK_EVENT_ENDING_FLOW ||
                 field.number == TRACK_EVENT_OLD_ENDING_FLOW)
            emit_part(decoder, part, 'f');
    }
}
