/* What packets inherit from earlier ones: interned texts, defaults and clocks. */
#include "trace/formats/perfetto/decoder.h"

const char *append_text(struct decoder *decoder, text_buffer *buffer, struct bytes bytes)
{
    if (!decoder_check(decoder, ARRAY_RESERVE(*buffer, buffer->count + bytes.size + 1)))
        return "";
    char *text = buffer->items + buffer->count;

    for (size_t i = 0; i < bytes.size; i++)
        text[i] = (char)(bytes.at[i] ? bytes.at[i] : 0xff);
    text[bytes.size] = '\0';
    buffer->count += bytes.size;
    return buffer->items;
}

bool select_sequence(struct decoder *decoder, uint64_t id)
{
    uint64_t *number = map_insert(&decoder->sequence_of_id, id);

    if (number && !*number && ARRAY_EXTEND(decoder->sequences, decoder->sequences.count + 1))
        *number = decoder->sequences.count;
    decoder->sequence = number && *number ? &decoder->sequences.items[*number - 1] : NULL;
    return decoder_check(decoder, decoder->sequence);
}

void clear_sequence(struct sequence *sequence)
{
    map_free(&sequence->interned);
    ARRAY_FREE(sequence->texts);
    map_free(&sequence->counter_totals);
    ARRAY_FREE(sequence->event_defaults);
    sequence->default_clock = sequence->default_track = sequence->thread_track = 0;
    sequence->has_state = false;
}

void follow_thread(struct decoder *decoder, uint64_t uuid, struct bytes thread)
{
    if (!thread.at || !decoder->sequence->has_state)
        return;
    decoder->sequence->thread_track = uuid;
    decoder->sequence->time_us = find_field(thread, THREAD_REFERENCE_US).value;
    decoder->sequence->thread_time_us = find_field(thread, THREAD_REFERENCE_CPU_US).value;
}

void read_defaults(struct decoder *decoder, struct bytes defaults)
{
    struct sequence *sequence = decoder->sequence;
    struct bytes of_events = find_field(defaults, DEFAULTS_TRACK_EVENT).content;

    sequence->default_clock = find_field(defaults, DEFAULTS_CLOCK).value;
    sequence->default_track = find_field(of_events, TRACK_EVENT_TRACK).value;
    sequence->event_defaults.count = 0;
    if (of_events.size &&
        decoder_check(decoder, ARRAY_RESERVE(sequence->event_defaults, of_events.size))) {
        memcpy(sequence->event_defaults.items, of_events.at, of_events.size);
        sequence->event_defaults.count = of_events.size;
    }
}

static uint64_t key_of(unsigned table, uint64_t iid)
{
    return iid ^ (uint64_t)table << 56;
}

void read_interned(struct decoder *decoder, struct bytes interned)
{
    struct sequence *sequence = decoder->sequence;

    for (struct field entry; take_field(&interned, &entry);) {
        if (entry.number > INTERNED_LOCATION && entry.number != INTERNED_LOG_TEXT &&
            entry.number != INTERNED_STRING)
            continue;
        uint64_t *place = map_insert(
            &sequence->interned, key_of(entry.number, find_field(entry.content, ENTRY_IID).value));
        size_t offset = sequence->texts.count;

        if (!decoder_check(decoder, place) || *place)
            continue;
        append_text(decoder, &sequence->texts,
                    entry.number == INTERNED_LOCATION
                        ? location_as_json(decoder, entry.content)
                        : find_field(entry.content, ENTRY_TEXT).content);
        if (decoder->out_of_memory)
            return;
        sequence->texts.count++;
        *place = offset + 1;
    }
}

const char *interned_text(const struct decoder *decoder, unsigned table, uint64_t iid)
{
    const uint64_t *place = map_find(&decoder->sequence->interned, key_of(table, iid));

    return place && *place ? decoder->sequence->texts.items + *place - 1 : NULL;
}

/* The clock's slot, or a free one, or NULL. */
static struct known_clock *slot_of(struct decoder *decoder, uint64_t id)
{
    struct known_clock *clocks = decoder->sequence->clocks;

    if (id < SEQUENCE_CLOCK)
        return &decoder->clocks[id];
    for (size_t i = 0; i < COUNT_OF(decoder->sequence->clocks); i++)
        if (clocks[i].id == id || !clocks[i].id)
            return &clocks[i];
    return NULL;
}

static bool take_reading(struct bytes *snapshot, struct known_clock *reading)
{
    struct field field;

    while (take_field(snapshot, &field)) {
        if (field.number != SNAPSHOT_CLOCK)
            continue;
        uint64_t unit_ns = find_field(field.content, READING_UNIT_NS).value;
        *reading = (struct known_clock){
            .id = find_field(field.content, READING_CLOCK).value,
            .unit_ns = MAX(unit_ns, 1),
            .latest = find_field(field.content, READING_TIMESTAMP).value,
            .is_incremental = find_field(field.content, READING_IS_INCREMENTAL).value};
        return true;
    }
    return false;
}

/* The snapshot's time on the trace's clock. With no way there, its first clock stands for that. */
static uint64_t time_of_snapshot(const struct decoder *decoder, struct bytes snapshot)
{
    uint64_t time_ns = 0;
    int best = 0;

    for (struct known_clock reading; take_reading(&snapshot, &reading);) {
        bool is_known = reading.id < SEQUENCE_CLOCK && decoder->clocks[reading.id].id;
        int merit = reading.id == decoder->trace_clock ? 3 : is_known ? 2 : 1;

        if (merit > best)
            time_ns = reading.latest * reading.unit_ns +
                      (merit == 2 ? decoder->clocks[reading.id].offset_ns : 0);
        best = MAX(best, merit);
    }
    return time_ns;
}

void read_snapshot(struct decoder *decoder, struct bytes snapshot)
{
    uint64_t primary = find_field(snapshot, SNAPSHOT_PRIMARY_CLOCK).value;

    if (primary)
        decoder->trace_clock = primary;
    uint64_t time_ns = time_of_snapshot(decoder, snapshot);
    for (struct known_clock reading; take_reading(&snapshot, &reading);) {
        struct known_clock *slot = slot_of(decoder, reading.id);

        reading.offset_ns = time_ns - reading.latest * reading.unit_ns;
        if (slot)
            *slot = reading;
    }
}

bool convert_time(struct decoder *decoder, uint64_t id, uint64_t timestamp, int64_t *time_ns)
{
    struct known_clock *clock = id ? slot_of(decoder, id) : NULL;

    if (clock && clock->id) {
        clock->latest = timestamp + (clock->is_incremental ? clock->latest : 0);
        timestamp = clock->latest * clock->unit_ns + clock->offset_ns;
    } else if (id >= SEQUENCE_CLOCK) {
        return false;
    }
    *time_ns = (int64_t)timestamp;
    return timestamp <= (uint64_t)JSON_TIME_LIMIT_NS;
}

bool read_old_time(struct decoder *decoder, struct bytes event, int64_t *time_ns)
{
    struct field delta = find_field(event, TRACK_EVENT_DELTA_US);
    struct field absolute = find_field(event, TRACK_EVENT_TIME_US);

    decoder->sequence->time_us += delta.value;
    return (delta.number || absolute.number) &&
           convert_time(decoder, MONOTONIC_CLOCK,
                        1000 * (delta.number ? decoder->sequence->time_us : absolute.value),
                        time_ns);
}
