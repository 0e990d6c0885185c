/* Turns a TrackEvent into an event of Chrome's format. */
#include "trace/formats/perfetto/decoder.h"

/* The fields that are not annotations. */
struct outline {
    struct import_event event;
    uint64_t type, track;
    struct bytes legacy;
    struct field value; /* of a counter */
    bool has_annotations, has_flows, has_other_fields;
};

static struct bytes bytes_of(const char *text)
{
    return (struct bytes){(const unsigned char *)text, strlen(text)};
}

static void add_category(struct decoder *decoder, struct import_event *event, struct bytes category)
{
    if (event->category)
        append_text(decoder, &decoder->category, bytes_of(","));
    event->category = append_text(decoder, &decoder->category, category);
}

static bool read_outline(struct decoder *decoder, struct bytes message, struct outline *outline)
{
    const char *text;

    decoder->category.count = 0;
    for (struct field field; take_field(&message, &field);) {
        switch (field.number) {
        case TRACK_EVENT_TYPE:
            outline->type = field.value;
            break;
        case TRACK_EVENT_TRACK:
            outline->track = field.value;
            break;
        case TRACK_EVENT_NAME_IID:
            if (!(outline->event.name = interned_text(decoder, INTERNED_NAME, field.value)))
                return false;
            break;
        case TRACK_EVENT_NAME:
            outline->event.name = set_text(decoder, &decoder->name, field.content);
            break;
        case TRACK_EVENT_CATEGORY_IID:
            if (!(text = interned_text(decoder, INTERNED_CATEGORY, field.value)))
                return false;
            add_category(decoder, &outline->event, bytes_of(text));
            break;
        case TRACK_EVENT_CATEGORY:
            add_category(decoder, &outline->event, field.content);
            break;
        case TRACK_EVENT_ANNOTATION:
            outline->has_annotations = true;
            break;
        case TRACK_EVENT_LEGACY:
            outline->legacy = field.content;
            break;
        case TRACK_EVENT_INTEGER:
        case TRACK_EVENT_REAL:
            outline->value = field;
            break;
        case TRACK_EVENT_FLOW:
        case TRACK_EVENT_OLD_FLOW:
        case TRACK_EVENT_ENDING_FLOW:
        case TRACK_EVENT_OLD_ENDING_FLOW:
            outline->has_flows = true;
            break;
        default:
            outline->has_other_fields = true;
        }
    }
    return !message.size;
}

static char phase_of(uint64_t number)
{
    return (char)(number > ' ' && number < 0x7f ? number : 0);
}

static bool read_legacy(struct bytes legacy, struct import_event *event)
{
    for (struct field field; take_field(&legacy, &field);) {
        switch (field.number) {
        case LEGACY_PHASE:
            event->phase = phase_of(field.value);
            break;
        case LEGACY_DURATION_US:
            if (field.value > (uint64_t)(JSON_TIME_LIMIT_NS - event->time_ns) / 1000)
                return false;
            event->duration_ns = (int64_t)field.value * 1000;
            break;
        case LEGACY_ID:
        case LEGACY_BIND_ID:
        case LEGACY_LOCAL_ID:
        case LEGACY_GLOBAL_ID:
            event->has_id = true;
            event->id_is_local = field.number == LEGACY_LOCAL_ID;
            event->id.number = (int64_t)field.value;
            break;
        case LEGACY_BINDS_TO_ENCLOSING:
            event->binds_to_enclosing = field.value;
            break;
        case LEGACY_FLOW_DIRECTION:
            event->flows_in = field.value & DIRECTION_IN;
            event->flows_out = field.value & DIRECTION_OUT;
            break;
        case LEGACY_SCOPE:
            event->scope = (char)(field.value == SCOPE_GLOBAL    ? 'g'
                                  : field.value == SCOPE_PROCESS ? 'p'
                                                                 : 't');
            break;
        default:
            break;
        }
    }
    return !legacy.size;
}

/* Goes on after a bad one, since a slice with an argument less beats a begin without its end. */
static bool read_annotations(struct decoder *decoder, struct bytes message, uint32_t number)
{
    bool is_intact = true;

    for (struct field field; take_field(&message, &field);)
        if (field.number == number)
            is_intact &= read_annotation(decoder, field.content, number == PACKET_OWN_FIELD);
    return is_intact;
}

/* JSON titles a counter's track "<name> <key>", so the last word is taken for the key. */
static bool read_counter(struct decoder *decoder, struct known_track *track,
                         struct outline *outline)
{
    const char *title = track->name ? track->name : "counter", *space = strrchr(title, ' ');
    struct detail series = {space ? space + 1 : "value", DETAIL_INTEGER,
                            .integer = (int64_t)outline->value.value};
    bool is_real = outline->value.number == TRACK_EVENT_REAL;

    if (!outline->value.number || !track->is_counter)
        return false;
    if (is_real || track->is_incremental || track->multiplier > 1) {
        double value = is_real ? field_double(&outline->value) : (double)series.integer;

        track->total =
            (track->is_incremental ? track->total : 0) + value * (double)MAX(track->multiplier, 1);
        series.type = DETAIL_REAL;
        series.real = track->total;
    }
    outline->event.phase = 'C';
    outline->event.name = set_text(decoder, &decoder->name,
                                   (struct bytes){(const unsigned char *)title,
                                                  space ? (size_t)(space - title) : strlen(title)});
    return details_add(&decoder->details, &series);
}

/* False for an end whose begin lay in a lost piece. */
static bool follow_nesting(struct decoder *decoder, struct known_track *track,
                           const struct event_packet *packet, char phase)
{
    if (phase == 'E' && !track->depth)
        return false;
    track->depth += (uint64_t)((phase == 'B') - (phase == 'E'));
    if (!track->is_listed || track->sequence != packet->sequence)
        decoder_check(decoder, ARRAY_PUSH(decoder->sequence->entered_tracks,
                                          (size_t)(track - decoder->tracks.items)));
    track->is_listed = true;
    track->sequence = packet->sequence;
    track->latest_ns = MAX(track->latest_ns, packet->time_ns);
    return true;
}

bool read_track_event(struct decoder *decoder, const struct event_packet *packet)
{
    static const char phases[] = {[TYPE_BEGIN] = 'B', [TYPE_END] = 'E', [TYPE_INSTANT] = 'i'};
    struct outline outline = {.event.time_ns = packet->time_ns,
                              .track = decoder->sequence->default_track};
    struct import_event *event = &outline.event;
    bool is_ours = decoder->sequence->stretch, is_intact = true;

    if (!read_outline(decoder, packet->event, &outline))
        return false;
    if (outline.type == TYPE_COUNTER && is_ours)
        return true;
    if (outline.type < COUNT_OF(phases))
        event->phase = phases[outline.type];
    if (!read_legacy(outline.legacy, event))
        return false;
    if (packet->own_phase)
        event->phase = phase_of(packet->own_phase);
    if (event->phase == 'i' && !event->scope)
        event->scope = 't';
    if (!event->phase && outline.type != TYPE_COUNTER) {
        decoder->findings->other_packets++;
        return true;
    }
    /* Placing it would bring a thread into the trace that may have no events. */
    if (import_marks_time_zero(event))
        return true;

    struct known_track *track = track_of(decoder, outline.track);
    if (!track || (is_ours && !follow_nesting(decoder, track, packet, event->phase)))
        return true;
    place_on_track(decoder, track, event);
    decoder->details.count = 0;
    if (outline.type == TYPE_COUNTER) {
        if (!read_counter(decoder, track, &outline))
            return false;
    } else if (outline.has_annotations) {
        is_intact = read_annotations(decoder, packet->event, TRACK_EVENT_ANNOTATION);
    }
    if (packet->has_fields)
        is_intact &= read_annotations(decoder, packet->packet, PACKET_OWN_FIELD);
    event->details = details_in(&decoder->details);
    decoder->findings->thinned += outline.has_other_fields;
    decoder_emit(decoder, event);
    if (outline.has_flows)
        read_flow_ids(decoder, packet->event, outline.track, packet->time_ns);
    return is_intact;
}
