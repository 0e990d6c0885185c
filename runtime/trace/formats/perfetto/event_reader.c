/* Turns a TrackEvent into an event of Chrome's format. */
#include "trace/formats/perfetto/decoder.h"

#include "base/hash.h"
#include "trace/json_text/time_fields.h"

/* The fields that are not annotations. */
struct outline {
    struct import_event event;
    uint64_t type, track;
    struct bytes legacy;
    struct field value;                         /* of a counter */
    struct field pid, tid;                      /* where a legacy event overrides them */
    int64_t thread_time_ns, thread_duration_ns; /* or UNKNOWN */
    bool has_annotations, has_flows, has_extra_counters, has_typed_arguments;
};

static int64_t ns_of_microseconds(uint64_t microseconds)
{
    return microseconds <= JSON_TIME_LIMIT_NS / 1000 ? (int64_t)microseconds * 1000 : UNKNOWN;
}

static void add_category(struct decoder *decoder, struct import_event *event, struct bytes category)
{
    if (event->category)
        append_text(decoder, &decoder->category, bytes_of(","));
    event->category = append_text(decoder, &decoder->category, category);
}

static void outline_rare_field(struct decoder *decoder, const struct field *field,
                               struct outline *outline)
{
    switch (field->number) {
    case TRACK_EVENT_THREAD_DELTA_US:
        outline->thread_time_ns =
            ns_of_microseconds(decoder->sequence->thread_time_us += field->value);
        break;
    case TRACK_EVENT_THREAD_TIME_US:
        outline->thread_time_ns = ns_of_microseconds(field->value);
        break;
    case TRACK_EVENT_EXTRA_INTEGER:
    case TRACK_EVENT_EXTRA_REAL:
        outline->has_extra_counters = true;
        break;
    case TRACK_EVENT_LOCATION:
    case TRACK_EVENT_LOCATION_IID:
    case TRACK_EVENT_TASK:
    case TRACK_EVENT_LOG:
        outline->has_typed_arguments = true;
        break;
    case TRACK_EVENT_STACK:
    case TRACK_EVENT_STACK_IID:
        decoder->omissions |= 1U << OMITS_STACKS;
        break;
    case TRACK_EVENT_INSTRUCTIONS:
    case TRACK_EVENT_INSTRUCTIONS_DELTA:
        decoder->omissions |= 1U << OMITS_INSTRUCTIONS;
        break;
    case TRACK_EVENT_DELTA_US:
    case TRACK_EVENT_TIME_US:
    case TRACK_EVENT_EXTRA_INTEGER_TRACK:
    case TRACK_EVENT_EXTRA_REAL_TRACK:
        break;
    default:
        decoder->omissions |= 1U << OMITS_TYPED_ARGUMENTS;
    }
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
            outline_rare_field(decoder, &field, outline);
        }
    }
    return !message.size;
}

static char phase_of(uint64_t number)
{
    return (char)(number > ' ' && number < 0x7f ? number : 0);
}

/* Perfetto shows Chrome's older async events as it does the newer ones, but only from a protobuf.
 */
static char shown_phase(char phase)
{
    switch (phase) {
    case 'S':
        return 'b';
    case 'T':
    case 'p':
        return 'n';
    case 'F':
        return 'e';
    default:
        return phase;
    }
}

static bool is_async(const struct import_event *event)
{
    return event->phase == 'b' || event->phase == 'n' || event->phase == 'e';
}

static void read_legacy_id(struct decoder *decoder, struct bytes legacy, struct import_event *event)
{
    struct field binding = find_field(legacy, LEGACY_BIND_ID);
    struct bytes scope = find_field(legacy, LEGACY_ID_SCOPE).content;

    if (scope.size && is_async(event))
        event->id.number = (int64_t)(hash_add_bytes(hash_add(0, (uint64_t)event->id.number),
                                                    scope.at, scope.size) >>
                                     11);
    if (binding.number && (event->phase == 'X' || event->phase == 'B')) {
        event->has_id = true;
        event->id.number = (int64_t)binding.value;
    } else if (binding.number) {
        decoder->omissions |= 1U << OMITS_ARROWS;
    }
}

static bool read_legacy(struct decoder *decoder, struct outline *outline)
{
    struct import_event *event = &outline->event;
    struct bytes legacy = outline->legacy;
    bool has_further_id = false;

    for (struct field field; take_field(&legacy, &field);) {
        switch (field.number) {
        case LEGACY_NAME_IID:
            event->name = event->name ?: interned_text(decoder, INTERNED_NAME, field.value);
            break;
        case LEGACY_PHASE:
            event->phase = shown_phase(phase_of(field.value));
            break;
        case LEGACY_DURATION_US:
            if (field.value > (uint64_t)(JSON_TIME_LIMIT_NS - event->time_ns) / 1000)
                return false;
            event->duration_ns = (int64_t)field.value * 1000;
            break;
        case LEGACY_THREAD_DURATION_US:
            outline->thread_duration_ns = ns_of_microseconds(field.value);
            break;
        case LEGACY_ID:
        case LEGACY_LOCAL_ID:
        case LEGACY_GLOBAL_ID:
            event->has_id = true;
            event->id_is_local = field.number == LEGACY_LOCAL_ID;
            event->id.number = (int64_t)field.value;
            break;
        case LEGACY_BIND_ID:
        case LEGACY_ID_SCOPE:
            has_further_id = true;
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
        case LEGACY_INSTRUCTIONS:
            decoder->omissions |= 1U << OMITS_INSTRUCTIONS;
            break;
        case LEGACY_PID:
            outline->pid = field;
            break;
        case LEGACY_TID:
            outline->tid = field;
            break;
        default:
            break;
        }
    }
    if (has_further_id)
        read_legacy_id(decoder, outline->legacy, event);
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

static void read_flow_ids(struct decoder *decoder, struct bytes message,
                          const struct import_event *holder)
{
    struct import_event flow = {.name = "flow",
                                .has_id = true,
                                .has_implicit_start = true,
                                .pid = holder->pid,
                                .tid = holder->tid,
                                .time_ns = holder->time_ns};

    if (is_async(holder) || (holder->scope && holder->scope != 't')) {
        decoder->omissions |= 1U << OMITS_ARROWS;
        return;
    }
    for (struct field field; take_field(&message, &field);) {
        bool goes_on = field.number == TRACK_EVENT_FLOW || field.number == TRACK_EVENT_OLD_FLOW;

        flow.binds_to_enclosing =
            field.number == TRACK_EVENT_ENDING_FLOW || field.number == TRACK_EVENT_OLD_ENDING_FLOW;
        flow.phase = goes_on ? 't' : 'f';
        flow.id.number = (int64_t)field.value;
        if (field.type != WIRE_BYTES && (goes_on || flow.binds_to_enclosing))
            decoder_emit(decoder, &flow);
    }
}

static bool read_details(struct decoder *decoder, const struct event_packet *packet,
                         struct outline *outline)
{
    bool is_intact = !outline->has_annotations ||
                     read_annotations(decoder, packet->event, TRACK_EVENT_ANNOTATION);

    if (outline->has_typed_arguments && !read_typed_arguments(decoder, packet->event))
        decoder->omissions |= 1U << OMITS_TYPED_ARGUMENTS;
    outline->event.has_thread_time = outline->thread_time_ns >= 0;
    return time_field_add(&decoder->details, THREAD_TIME_KEY, outline->thread_time_ns) &&
           time_field_add(&decoder->details, THREAD_DURATION_KEY, outline->thread_duration_ns) &&
           is_intact;
}

static void override_place(struct outline *outline)
{
    if (outline->pid.number)
        outline->event.pid = outline->event.tid =
            (struct import_id){(int32_t)outline->pid.value, NULL};
    if (outline->tid.number)
        outline->event.tid = (struct import_id){(int32_t)outline->tid.value, NULL};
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

static bool read_event(struct decoder *decoder, const struct event_packet *packet)
{
    static const char phases[] = {[TYPE_BEGIN] = 'B', [TYPE_END] = 'E', [TYPE_INSTANT] = 'i'};
    const struct sequence *sequence = decoder->sequence;
    struct outline outline = {.event.time_ns = packet->time_ns,
                              .track = sequence->default_track ?: sequence->thread_track,
                              .thread_time_ns = UNKNOWN,
                              .thread_duration_ns = UNKNOWN};
    struct import_event *event = &outline.event;
    bool is_ours = sequence->stretch, is_intact = true;

    if (!read_outline(decoder, packet->event, &outline))
        return false;
    if (outline.type == TYPE_COUNTER && is_ours)
        return true;
    if (outline.type < COUNT_OF(phases))
        event->phase = phases[outline.type];
    if (!read_legacy(decoder, &outline))
        return false;
    if (packet->own_phase)
        event->phase = phase_of(packet->own_phase);
    if (event->phase == 'i' && !event->scope)
        event->scope = 't';
    /* Our thread times are among our own fields too. */
    if (outline.has_extra_counters && !is_ours) {
        int64_t thread_time_ns = read_extra_counters(decoder, packet->event, packet->time_ns);

        outline.thread_time_ns = MAX(outline.thread_time_ns, thread_time_ns);
    }
    if (!event->phase && outline.type != TYPE_COUNTER) {
        decoder->omissions |= 1U << OMITS_OTHER_PACKETS;
        return true;
    }
    /* Placing it would bring a thread into the trace that may have no events. */
    if (import_marks_time_zero(event))
        return true;

    look_for_descriptor(decoder, outline.track);
    struct known_track *track = track_of(decoder, outline.track);
    if (!track || (is_ours && !follow_nesting(decoder, track, packet, event->phase)))
        return true;
    place_on_track(decoder, track, event);
    override_place(&outline);
    decoder->details.count = 0;
    if (outline.type != TYPE_COUNTER)
        is_intact = read_details(decoder, packet, &outline);
    else if (!read_counter(decoder, track, &outline.value, event))
        return false;
    if (packet->has_fields)
        is_intact &= read_annotations(decoder, packet->packet, PACKET_OWN_FIELD);
    event->details = details_in(&decoder->details);
    event->has_thread_time |=
        packet->has_fields && time_field_ns(event->details, THREAD_TIME_KEY) >= 0;
    decoder_emit(decoder, event);
    if (outline.has_flows)
        read_flow_ids(decoder, packet->event, event);
    return is_intact;
}

bool read_track_event(struct decoder *decoder, const struct event_packet *packet)
{
    decoder->omissions = 0;
    bool is_intact = read_event(decoder, packet);

    for (enum omission kind = 0; decoder->omissions >> kind; kind++)
        decoder->findings->omitted[kind] += decoder->omissions >> kind & 1;
    return is_intact;
}
