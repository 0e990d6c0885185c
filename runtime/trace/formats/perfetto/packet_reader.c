/* Walks over the packets, and hands each part of one to the step that knows it. */
#include "trace/formats/perfetto/decoder.h"
#include "trace/formats/perfetto/packet_source.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum {
    DESCRIPTION_LIMIT = 1 << 30
};

struct packet_reader {
    struct decoder decoder;
    struct packet_source packets;
    text_buffer description;
    uint64_t own_sequence; /* the number of ours that has state, or 0 */
    bool has_packets;
};

struct packet_fields {
    struct event_packet event;
    struct bytes defaults, interned, snapshot, track, description;
    struct field old_descriptor;
    uint64_t flags, version, stretch, clock, timestamp;
    uint32_t other_data; /* the number of a field that we do not read, or 0 */
    bool has_timestamp, follows_loss;
};

/* What Perfetto's service and its clients note about the trace itself. */
static bool is_bookkeeping(uint32_t number)
{
    static const uint32_t numbers[] = {33, 35, 36, 45, 69, 72, 89, 90, 124};

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (number == numbers[i])
            return true;
    return false;
}

static void sort_field(struct packet_fields *fields, const struct field *field)
{
    switch (field->number) {
    case PACKET_SEQUENCE:
        fields->event.sequence = field->value;
        break;
    case PACKET_FLAGS:
        fields->flags |= field->value;
        break;
    case PACKET_STATE_CLEARED:
        fields->flags |= field->value ? FLAG_STATE_CLEARED : 0;
        break;
    case PACKET_PREVIOUS_DROPPED:
        fields->follows_loss = field->value;
        break;
    case PACKET_TIMESTAMP:
        fields->timestamp = field->value;
        fields->has_timestamp = true;
        break;
    case PACKET_CLOCK:
        fields->clock = field->value;
        break;
    case PACKET_TRACK_EVENT:
    case PACKET_OWN_EVENT:
        fields->event.event = field->content;
        break;
    case PACKET_DEFAULTS:
        fields->defaults = field->content;
        break;
    case PACKET_INTERNED:
        fields->interned = field->content;
        break;
    case PACKET_CLOCK_SNAPSHOT:
        fields->snapshot = field->content;
        break;
    case PACKET_TRACK:
        fields->track = field->content;
        break;
    case PACKET_OLD_PROCESS:
    case PACKET_OLD_THREAD:
        fields->old_descriptor = *field;
        break;
    case PACKET_OWN_VERSION:
        fields->version = field->value;
        break;
    case PACKET_OWN_STRETCH:
        fields->stretch = field->value;
        break;
    case PACKET_OWN_PHASE:
        fields->event.own_phase = field->value;
        break;
    case PACKET_OWN_FIELD:
        fields->event.has_fields = true;
        break;
    case PACKET_OWN_DESCRIPTION:
        fields->description = field->content;
        break;
    case PACKET_OWN_PID_TEXT:
    case PACKET_OWN_ROLE:
        break;
    default:
        if (field->type == WIRE_BYTES && !is_bookkeeping(field->number))
            fields->other_data = field->number;
    }
}

static enum omission omission_of_packet(uint32_t field)
{
    if (field == PACKET_PERF_SAMPLE || field == PACKET_STREAMED_SAMPLES)
        return OMITS_SAMPLES;
    return field == PACKET_FTRACE ? OMITS_FTRACE : OMITS_OTHER_PACKETS;
}

static void note_damage(struct packet_reader *reader)
{
    struct perfetto_findings *findings = reader->decoder.findings;

    if (!findings->damaged++)
        findings->damage_offset = reader->packets.offset;
}

/* Only one of our sequences has state at a time, however many ranks there are. */
static void start_stretch(struct packet_reader *reader, const struct packet_fields *fields)
{
    struct decoder *decoder = &reader->decoder;

    if (reader->own_sequence)
        clear_sequence(&decoder->sequences.items[reader->own_sequence - 1]);
    reader->own_sequence = (uint64_t)(decoder->sequence - decoder->sequences.items) + 1;
    if (fields->stretch != decoder->sequence->stretch + 1) {
        end_open_slices(decoder, fields->event.sequence);
        if (!decoder->findings->damaged)
            note_damage(reader);
    }
    decoder->sequence->stretch = fields->stretch;
}

/* False if it is damaged. */
static bool read_packet(struct packet_reader *reader, struct bytes packet)
{
    struct decoder *decoder = &reader->decoder;
    struct packet_fields fields = {.event.packet = packet};

    for (struct field field; take_field(&packet, &field);)
        sort_field(&fields, &field);
    if (fields.version > OWN_VERSION) {
        decoder->findings->newer_version = fields.version;
        return true;
    }
    if (fields.description.at && reader->description.count < DESCRIPTION_LIMIT)
        append_text(decoder, &reader->description, fields.description);
    if (!select_sequence(decoder, fields.event.sequence))
        return true;
    struct sequence *sequence = decoder->sequence;

    if (fields.stretch)
        start_stretch(reader, &fields);
    if (fields.flags & FLAG_STATE_CLEARED || fields.follows_loss) {
        clear_sequence(sequence);
        sequence->has_state = fields.flags & FLAG_STATE_CLEARED;
    }
    if (fields.flags & FLAG_NEEDS_STATE && !sequence->has_state)
        return false;
    if (fields.defaults.at)
        read_defaults(decoder, fields.defaults);
    if (fields.interned.at)
        read_interned(decoder, fields.interned);
    if (fields.snapshot.at) {
        read_snapshot(decoder, fields.snapshot);
        return true;
    }
    /* Any packet's timestamp advances an incremental clock. */
    bool has_time = fields.has_timestamp &&
                    convert_time(decoder, fields.clock ? fields.clock : sequence->default_clock,
                                 fields.timestamp, &fields.event.time_ns);
    if (fields.track.at) {
        read_track(decoder, fields.event.packet, fields.track);
        if (!sequence->stretch)
            follow_thread(decoder, find_field(fields.track, TRACK_UUID).value,
                          find_field(fields.track, TRACK_OF_THREAD).content);
    }
    if (fields.old_descriptor.number)
        read_old_descriptor(decoder, &fields.old_descriptor);
    if (fields.event.event.at && fields.has_timestamp)
        return has_time && read_track_event(decoder, &fields.event);
    if (read_old_time(decoder, fields.event.event, &fields.event.time_ns))
        return read_track_event(decoder, &fields.event);
    if (fields.other_data || fields.event.event.at)
        decoder->findings->omitted[omission_of_packet(fields.other_data)]++;
    return true;
}

static void note_cut(struct packet_reader *reader, const char *reason)
{
    struct perfetto_findings *findings = reader->decoder.findings;

    if (findings->cut)
        return;
    findings->cut = reason;
    findings->cut_offset = reader->packets.dropped + reader->packets.window.count;
}

static void hand_on_description(struct packet_reader *reader)
{
    struct decoder *decoder = &reader->decoder;
    const struct json_handler *handler = &decoder->handler;
    struct bytes text = {(const unsigned char *)reader->description.items,
                         reader->description.count};

    if (!text.size || *text.at != '{' || !check_json(decoder, text))
        note_cut(reader, "the description of the run is missing");
    else if (handler->description && !decoder->is_stopped)
        decoder->is_stopped =
            !json_hand_on_description(handler, decoder->json.items, decoder->json.count);
}

/* As the key that says so in JSON. */
static void hand_on_time_base(struct decoder *decoder)
{
    const struct json_handler *handler = &decoder->handler;
    int64_t base_ns = (int64_t)-decoder->clocks[WALL_CLOCK].offset_ns;
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRId64, base_ns);

    if (base_ns > 0 && handler->key)
        decoder->is_stopped =
            !handler->key(handler->context, TIME_BASE_KEY, digits, (size_t)length);
}

static void read_packets(struct packet_reader *reader)
{
    struct decoder *decoder = &reader->decoder;
    enum packet_result result;
    struct bytes packet;

    while ((result = packet_source_next(&reader->packets, &packet)) != PACKET_NONE_LEFT) {
        reader->has_packets |= result == PACKET_FOUND || reader->packets.has_frames;
        if (result == PACKET_CUT)
            note_cut(reader, "the file ends within a packet");
        else if (result == PACKET_DAMAGED || !read_packet(reader, packet))
            note_damage(reader);
        if (decoder->is_stopped || decoder->out_of_memory || decoder->findings->newer_version)
            return;
    }
    if (reader->packets.source.damage)
        note_cut(reader, reader->packets.source.damage);
    if (reader->own_sequence || reader->description.count)
        hand_on_description(reader);
    else
        hand_on_time_base(decoder);
}

static void free_decoder(struct decoder *decoder)
{
    for (size_t i = 0; i < decoder->sequences.count; i++) {
        clear_sequence(&decoder->sequences.items[i]);
        ARRAY_FREE(decoder->sequences.items[i].entered_tracks);
    }
    for (size_t i = 0; i < decoder->tracks.count; i++) {
        free(decoder->tracks.items[i].name);
        free(decoder->tracks.items[i].pid_text);
    }
    map_free(&decoder->sequence_of_id);
    map_free(&decoder->track_of_uuid);
    map_free(&decoder->process_of_pid);
    ARRAY_FREE(decoder->sequences);
    ARRAY_FREE(decoder->tracks);
    ARRAY_FREE(decoder->details);
    ARRAY_FREE(decoder->name);
    ARRAY_FREE(decoder->category);
    ARRAY_FREE(decoder->key);
    ARRAY_FREE(decoder->value);
    ARRAY_FREE(decoder->json);
}

enum json_outcome perfetto_scan(int fd, const struct json_handler *handler,
                                struct perfetto_findings *findings)
{
    struct packet_reader reader = {
        .decoder = {.handler = handler ? *handler : (struct json_handler){0},
                    .findings = findings,
                    .fd = fd,
                    .start = lseek(fd, 0, SEEK_CUR),
                    .trace_clock = BOOT_CLOCK},
        .packets.source = {.fd = fd, .error = fd < 0 ? EBADF : 0}};

    *findings = (struct perfetto_findings){0};
    read_packets(&reader);
    int error = reader.decoder.out_of_memory ? ENOMEM : reader.packets.source.error;

    free_decoder(&reader.decoder);
    packet_source_close(&reader.packets);
    ARRAY_FREE(reader.description);
    errno = error;
    if (error)
        return JSON_FAILED;
    if (reader.decoder.is_stopped)
        return JSON_STOPPED;
    return reader.has_packets && !findings->newer_version ? JSON_READ : JSON_NO_TRACE;
}
