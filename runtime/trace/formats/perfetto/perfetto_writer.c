/* Perfetto's protobuf, from which it must show just what it shows from our JSON.
 *
 * Flows, async events and instants of a wider scope are `legacy_event`s, which Perfetto handles as
 * it does their JSON. A `flow_ids` field could not lie in mid-slice, fan out, or have a name. */
#include "trace/formats/perfetto/perfetto_writer.h"

#include "trace/formats/perfetto/annotation_writer.h"
#include "trace/formats/perfetto/frame.h"
#include "trace/formats/perfetto/track_writer.h"
#include "trace/json_text/time_fields.h"
#include "trace/model/meaning_words.h"
#include "trace/model/names.h"

/* A packet that is being written, and its TrackEvent. */
struct packet {
    /* Set these before it is opened, or leave them zero. */
    const struct fields *site;
    uint32_t request;
    struct call_fields *lists;
    uint64_t thread_time_track;
    int64_t thread_time_ns;

    char *start, *event;
    struct drafted details;
};

/* `field` says whether Perfetto sees the event. Returns where its fields go, or NULL. */
ALWAYS_INLINE char *open_event(struct packet *packet, struct stream *stream,
                               const struct event *event, unsigned field,
                               const struct details *details)
{
    packet->details = details ? draft_details(stream, details) : (struct drafted){0};
    if (UNLIKELY(!(packet->start = open_packet(
                       stream, packet->details.size +
                                   (packet->lists ? call_fields_size(packet->lists) : 0)))))
        return NULL;
    packet->event = open_message(put_sequence(packet->start, stream), field);
    char *at = packet->event;

    if (UNLIKELY(packet->thread_time_track))
        at = put_number(put_number(at, TRACK_EVENT_EXTRA_INTEGER_TRACK, packet->thread_time_track),
                        TRACK_EVENT_EXTRA_INTEGER, (uint64_t)packet->thread_time_ns);
    return event->thread ? put_number(at, TRACK_EVENT_TRACK, stream->tracks[event->thread].uuid)
                         : at;
}

/* Comes before the packet is opened. A negative time is none. */
ALWAYS_INLINE void set_thread_time(struct packet *packet, struct stream *stream,
                                   const struct event *event, int64_t time_ns)
{
    if (LIKELY(time_ns < 0))
        return;
    packet->thread_time_track = write_thread_time_track(stream, event->thread);
    packet->thread_time_ns = time_ns;
}

static int64_t thread_time_at_end(const struct event *end)
{
    int64_t start_ns = time_field_ns(event_details(end), THREAD_TIME_KEY);
    int64_t duration_ns = time_field_ns(event_details(end), THREAD_DURATION_KEY);

    return MIN(start_ns, duration_ns) < 0 ? UNKNOWN : start_ns + duration_ns;
}

/* `phase` is what the event is in JSON, or 0 if its fields tell. */
ALWAYS_INLINE void close_event(const struct packet *packet, struct stream *stream, char *at,
                               int64_t time_ns, uint32_t phase)
{
    const char *draft = stream->encoder->draft.items;
    struct drafted details = packet->details;

    if (details.size)
        at = mempcpy(close_message(packet->event, mempcpy(at, draft, details.argument_size)),
                     draft + details.argument_size, details.size - details.argument_size);
    else
        at = close_message(packet->event, at);
    if (packet->site && UNLIKELY(packet->site->stated.kind != KIND_UNSTATED))
        at = put_meaning_field(at, packet->site->stated);
    if (packet->request)
        at = put_request_field(at, packet->request);
    if (packet->lists)
        at = put_list_fields(at, packet->lists);
    if (phase)
        at = put_number(at, PACKET_OWN_PHASE, phase);
    close_packet(stream, packet->start, put_time(at, stream, time_ns));
}

ALWAYS_INLINE char *put_legacy(char *at, unsigned phase, bool binds_to_enclosing, unsigned field,
                               uint64_t value)
{
    char *legacy = open_message(at, TRACK_EVENT_LEGACY);

    at = put_number(legacy, LEGACY_PHASE, phase);
    if (binds_to_enclosing)
        at = put_number(at, LEGACY_BINDS_TO_ENCLOSING, true);
    return close_message(legacy, put_number(at, field, value));
}

ALWAYS_INLINE char *put_label(char *at, enum known_iid name, enum known_iid category)
{
    return put_number(put_number(at, TRACK_EVENT_NAME_IID, name), TRACK_EVENT_CATEGORY_IID,
                      category);
}

static char *put_tag_argument(char *at, int32_t tag, enum tag_argument argument)
{
    return put_argument(at, KEY_TAG + argument,
                        argument == SHOWN_AS_EXCLUSIVE ? ANNOTATION_BOOL : ANNOTATION_INTEGER,
                        (uint64_t)tag);
}

static char *put_envelope(char *at, const struct event *event, enum site_kind kind,
                          const struct fields *comm)
{
    at = put_fields(at, comm, comm->size);
    if (event->peer >= 0)
        at = put_argument(at, event->flags & EVENT_IS_COLLECTIVE ? KEY_ROOT : KEY_PEER,
                          ANNOTATION_INTEGER, (uint64_t)event->peer);
    if (event->tag >= 0)
        at = put_tag_argument(at, event->tag, tag_argument_of(kind, event->tag));
    if (event->bytes >= 0)
        at = put_argument(at, KEY_BYTES, ANNOTATION_INTEGER, (uint64_t)event->bytes);
    if (event_is_numbered_collective(event))
        at = put_argument(at, KEY_COLLECTIVE, ANNOTATION_INTEGER, event->ordinal);
    return at;
}

static char *put_remarks(char *at, const struct event *event)
{
    if (event->flags & EVENT_UNFINISHED)
        at = put_argument(at, KEY_UNFINISHED, ANNOTATION_BOOL, true);
    if (event->flags & EVENT_CLIPPED)
        at = put_argument(at, KEY_CLIPPED, ANNOTATION_BOOL, true);
    if (event->flags & EVENT_ESTIMATED)
        at = put_argument(at, KEY_ESTIMATED, ANNOTATION_BOOL, true);
    if (event->flags & EVENT_UNCERTAIN)
        at = put_argument(at, KEY_UNCERTAIN_ORDER, ANNOTATION_BOOL, true);
    if (event->flags & EVENT_FAILED)
        at = put_argument(at, KEY_ERROR, ANNOTATION_INTEGER, (uint64_t)event->error);
    return at;
}

/* Perfetto sorts by time and lets an end close the top slice, so a step back would swap ends. */
ALWAYS_INLINE int64_t edge_at(struct track *track, int64_t time_ns)
{
    return track->edge_ns = MAX(track->edge_ns, time_ns);
}

/* Ids are local to the process. Where there is none, the track has to tell slices apart. */
static void write_async(struct stream *stream, const struct event *event, unsigned phase,
                        uint32_t site_index, uint64_t id)
{
    const struct fields *site = fields_of_site(stream, site_index);
    struct packet packet = {.site = site};
    char *at = open_event(&packet, stream, event, PACKET_TRACK_EVENT, event_details(event));

    if (!at)
        return;
    at = phase == 'b' ? put_fields(at, site, site->label_size)
                      : put_remarks(put_fields(at, site, site->size), event);
    at = put_legacy(at, phase, false, LEGACY_LOCAL_ID, id ? id : UINT64_MAX - event->thread);
    close_event(&packet, stream, at, event->time_ns, 0);
}

ALWAYS_INLINE void begin_slice(struct stream *stream, struct track *track,
                               const struct event *begin)
{
    stream->encoder->failed |= !ARRAY_PUSH(
        track->open, (struct open_slice){begin->flow, begin->site, begin->thread_time_ns >= 0});
    if (UNLIKELY(track->is_async)) {
        write_async(stream, begin, 'b', begin->site, begin->flow);
        return;
    }
    const struct fields *site = fields_of_site(stream, begin->site);
    struct packet packet = {.site = site};

    set_thread_time(&packet, stream, begin, begin->thread_time_ns);
    char *at = open_event(&packet, stream, begin, PACKET_TRACK_EVENT, NULL);

    if (LIKELY(at))
        close_event(&packet, stream,
                    put_fields(put_number(at, TRACK_EVENT_TYPE, TYPE_BEGIN), site, site->size),
                    edge_at(track, begin->time_ns), 0);
}

ALWAYS_INLINE void end_slice(struct stream *stream, struct track *track, const struct event *end)
{
    if (!track->open.count)
        return;
    const struct open_slice *slice = &track->open.items[--track->open.count];
    if (UNLIKELY(track->is_async)) {
        write_async(stream, end, 'e', slice->site, slice->async_id);
        return;
    }
    const struct fields *comm = event_has_envelope(end) ? fields_of_comm(stream, end->comm) : NULL;
    struct packet packet = {0};
    if (track->call.depth > track->open.count)
        packet = (struct packet){.request = track->call.sent, .lists = &track->call};
    if (UNLIKELY(slice->has_thread_time))
        set_thread_time(&packet, stream, end, thread_time_at_end(end));
    char *at = open_event(&packet, stream, end, PACKET_TRACK_EVENT, event_details(end));

    if (UNLIKELY(!at))
        return;
    at = put_number(at, TRACK_EVENT_TYPE, TYPE_END);
    if (comm)
        at = put_envelope(at, end, process_meaning(stream->setup.process, slice->site).kind, comm);
    if (UNLIKELY(end->flags & (EVENT_UNFINISHED | EVENT_CLIPPED | EVENT_ESTIMATED |
                               EVENT_UNCERTAIN | EVENT_FAILED)))
        at = put_remarks(at, end);
    close_event(&packet, stream, at, edge_at(track, end->time_ns), 0);
    if (packet.lists)
        call_fields_close(packet.lists);
}

/* The slice is as long as the calls took, not as the run of them lasted. */
static void write_polls(struct stream *stream, struct track *track, const struct event *polls)
{
    const struct fields *site = fields_of_site(stream, polls->site);
    struct packet packet = {.site = site};
    int64_t end_ns;
    char *at = open_event(&packet, stream, polls, PACKET_TRACK_EVENT, NULL);

    if (!at)
        return;
    at = put_fields(put_number(at, TRACK_EVENT_TYPE, TYPE_BEGIN), site, site->size);
    at = put_argument(at, KEY_ESTIMATED, ANNOTATION_BOOL, true);
    at = put_argument(at, KEY_FAILED_CALLS, ANNOTATION_INTEGER, polls->calls);
    at = put_argument(at, KEY_OBSERVED_NS, ANNOTATION_INTEGER, (uint64_t)polls->observed_ns);
    close_event(&packet, stream, put_remarks(at, polls), edge_at(track, polls->time_ns), 0);

    if (__builtin_add_overflow(polls->time_ns, polls->estimated_ns, &end_ns))
        end_ns = polls->time_ns;
    packet.site = NULL;
    if ((at = open_event(&packet, stream, polls, PACKET_TRACK_EVENT, NULL)))
        close_event(&packet, stream, put_number(at, TRACK_EVENT_TYPE, TYPE_END),
                    edge_at(track, end_ns), 0);
}

static void write_marker(struct stream *stream, const struct event *event)
{
    const struct fields *comm = fields_of_comm(stream, event->comm);
    struct packet packet = {.request = event->request};
    char *at = open_event(&packet, stream, event, PACKET_TRACK_EVENT, NULL);

    if (!at)
        return;
    at = put_label(put_number(at, TRACK_EVENT_TYPE, TYPE_INSTANT),
                   event->kind == EVENT_SEND ? NAME_SENT : NAME_RECEIVED, CATEGORY_MESSAGE);
    close_event(&packet, stream, put_envelope(at, event, KIND_SPAN, comm), event->time_ns, 'X');
}

static void write_message(struct stream *stream, struct track *track, const struct event *event)
{
    bool is_send = event->kind == EVENT_SEND;
    struct packet packet = {0};
    char *at;

    if (event->flags & EVENT_HIDDEN)
        return;
    if (!is_send || event->flags & EVENT_STANDS_ALONE) {
        write_marker(stream, event);
    } else if (event->request && track->open.count) {
        stream->encoder->failed |= !call_fields_open(&track->call, track->open.count);
        track->call.sent = event->request;
    }
    if ((is_send || event->flags & EVENT_HAS_ARROW) &&
        (at = open_event(&packet, stream, event, PACKET_TRACK_EVENT, NULL))) {
        at = put_legacy(put_label(at, NAME_MESSAGE, CATEGORY_MPI), is_send ? 's' : 'f', !is_send,
                        LEGACY_ID, event->flow);
        close_event(&packet, stream, at, event->time_ns, 0);
    }
}

static void add_to_lists(struct stream *stream, struct track *track, const struct event *event)
{
    struct packet packet = {.lists = &track->call};
    char *at;

    if (!track->open.count || track->is_async)
        return;
    stream->encoder->failed |= !call_fields_open(&track->call, track->open.count) ||
                               !call_fields_add(&track->call, stream->setup.process, event);
    if (UNLIKELY(call_fields_are_full(&track->call)) &&
        (at = open_event(&packet, stream, event, PACKET_OWN_EVENT, NULL)))
        close_event(&packet, stream, put_number(at, TRACK_EVENT_NAME_IID, NAME_LISTS),
                    event->time_ns, 'M');
}

static void write_flow(struct stream *stream, const struct event *event)
{
    const struct fields *site = fields_of_site(stream, event->site);
    struct packet packet = {.site = site};
    char *at = open_event(&packet, stream, event, PACKET_TRACK_EVENT, event_details(event));

    if (!at)
        return;
    at = put_legacy(put_fields(at, site, site->label_size),
                    event->tag == FLOW_START  ? 's'
                    : event->tag == FLOW_STEP ? 't'
                                              : 'f',
                    event->tag == FLOW_END, LEGACY_ID, event->flow);
    close_event(&packet, stream, at, event->time_ns, 0);
}

static char *put_scope(char *at, int32_t scope)
{
    return scope == 'g' || scope == 'p' ? put_legacy(at, 'i', false, LEGACY_SCOPE,
                                                     scope == 'g' ? SCOPE_GLOBAL : SCOPE_PROCESS)
                                        : put_number(at, TRACK_EVENT_TYPE, TYPE_INSTANT);
}

static void write_instant(struct stream *stream, const struct event *event)
{
    const struct fields *site = fields_of_site(stream, event->site);
    struct packet packet = {.site = site};

    if (event->tag == 't')
        set_thread_time(&packet, stream, event,
                        time_field_ns(event_details(event), THREAD_TIME_KEY));
    char *at = open_event(&packet, stream, event, PACKET_TRACK_EVENT, event_details(event));

    if (at)
        close_event(&packet, stream,
                    put_remarks(put_fields(put_scope(at, event->tag), site, site->size), event),
                    event->time_ns, 0);
}

static char scope_of_mark(const struct details *details)
{
    struct detail field;

    for (size_t offset = 0; details_next(details, &offset, &field);)
        if (field.is_field && field.type == DETAIL_STRING && strcmp(field.key, "s") == 0)
            return *field.text;
    return 't';
}

/* Of the phases that we only pass on, Perfetto shows one: a mark, as an instant. */
static void write_as_phase(struct stream *stream, const struct event *event, int32_t phase)
{
    const struct fields *site = fields_of_site(stream, event->site);
    bool is_shown = phase == 'R';
    bool is_plain = phase > ' ' && phase < 0x7f && phase != '"' && phase != '\\';
    struct packet packet = {.site = site};
    int scope = is_shown ? scope_of_mark(event_details(event)) : 0;

    if (scope == 't')
        set_thread_time(&packet, stream, event,
                        time_field_ns(event_details(event), THREAD_TIME_KEY));
    char *at = open_event(&packet, stream, event, is_shown ? PACKET_TRACK_EVENT : PACKET_OWN_EVENT,
                          event_details(event));

    if (at)
        close_event(&packet, stream,
                    put_fields(is_shown ? put_scope(at, scope) : at, site, site->label_size),
                    event->time_ns, is_plain ? (uint32_t)phase : '?');
}

static bool write_events(struct stream *stream, const struct event *events, size_t count)
{
    const struct encoder *encoder = stream->encoder;

    for (const struct event *event = events; event < events + count; event++) {
        struct track *track = &stream->tracks[event->thread];

        stretch_continue(stream);
        if (UNLIKELY(track->stretch != encoder->stretch))
            write_thread_track(stream, event->thread);
        switch (event->kind) {
        case EVENT_BEGIN:
            begin_slice(stream, track, event);
            break;
        case EVENT_END:
            end_slice(stream, track, event);
            break;
        case EVENT_POLLS:
            write_polls(stream, track, event);
            break;
        case EVENT_SEND:
        case EVENT_RECEIVE:
            write_message(stream, track, event);
            break;
        case EVENT_START:
        case EVENT_COMPLETE:
        case EVENT_PARTNER:
        case EVENT_OFF_CPU:
            add_to_lists(stream, track, event);
            break;
        case EVENT_INSTANT:
            if (track->is_async)
                write_async(stream, event, 'n', event->site, event->flow);
            else
                write_instant(stream, event);
            break;
        case EVENT_COUNTER:
            /* The values alone would not tell a reader which series belong together. */
            write_as_phase(stream, event, 'C');
            write_counter_values(stream, event, site_name(site_at(stream, event->site)));
            break;
        case EVENT_FLOW:
            write_flow(stream, event);
            break;
        case EVENT_OTHER:
            write_as_phase(stream, event, event->tag);
            break;
        default:
            break;
        }
    }
    return !encoder->failed && !encoder->packer->failed;
}

/* Perfetto opens with the time in view from when "all data sources have started". */
static bool mark_time_zero(struct stream *stream, int64_t first_ns)
{
    struct packet packet = {0};

    stretch_continue(stream);
    char *at = open_event(&packet, stream, &(struct event){0}, PACKET_TRACK_EVENT, NULL);
    if (at) {
        at = put_text(put_scope(at, 'g'), TRACK_EVENT_NAME, TIME_ZERO_NAME);
        close_event(&packet, stream, put_text(at, TRACK_EVENT_CATEGORY, OWN_CATEGORY),
                    stream->setup.origin_ns, 0);
    }
    char *start = open_packet(stream, 0);
    if (start) {
        char *service = open_message(start, PACKET_SERVICE_EVENT);

        at = close_message(service, put_number(service, SERVICE_SOURCES_STARTED, true));
        at = put_number(at, PACKET_TIMESTAMP, (uint64_t)(first_ns - stream->setup.origin_ns));
        close_packet(stream, start, put_number(at, PACKET_SEQUENCE, SERVICE_SEQUENCE));
    }
    return !stream->encoder->failed && !stream->encoder->packer->failed;
}

static void close_stream(struct stream *stream)
{
    for (size_t i = 0; i < stream->setup.process->threads.count; i++) {
        ARRAY_FREE(stream->tracks[i].open);
        call_fields_free(&stream->tracks[i].call);
    }
    free(stream->is_plain_site);
    encoder_release(stream->encoder);
    free(stream);
}

static struct stream *open_stream(const struct stream_setup *setup, struct packer *packer)
{
    const struct process *process = setup->process;
    struct stream *stream =
        calloc(1, sizeof *stream + process->threads.count * sizeof(struct track));

    if (!stream || !(stream->encoder = encoder_acquire(packer))) {
        free(stream);
        return NULL;
    }
    stream->setup = *setup;
    stream->is_plain_site = calloc(process->sites.count + 1, sizeof(bool));
    stream->encoder->failed |= !stream->is_plain_site;
    stream->sequence = SERVICE_SEQUENCE + 1 + (uint32_t)MAX(process->rank, 0);
    for (uint32_t i = 0; i < process->threads.count; i++)
        stream->tracks[i] =
            (struct track){.uuid = uuid_of_thread(setup, i),
                           .edge_ns = INT64_MIN,
                           .is_async = process->threads.items[i].kind == TRACK_ASYNC};
    stretch_start(stream);
    if (setup->opens_file) {
        write_ordering(stream);
        write_wall_clock(stream);
    }
    for (size_t i = 0; i <= process->subprocesses.count; i++) {
        stretch_continue(stream);
        if (setup->shown[i].name)
            write_process_track(stream, &setup->shown[i]);
    }
    if (!stream->encoder->failed)
        return stream;
    close_stream(stream);
    return NULL;
}

static void add_description(struct packer *packer, const char *text, size_t length)
{
    for (size_t part; length; text += part, length -= part) {
        char *packet = open_message(packer_open_item(packer), TRACE_PACKET);

        part = MIN(length, (size_t)PACKER_ITEM_LIMIT - 16);
        packer_close_item(
            packer, close_message(packet, put_bytes(packet, PACKET_OWN_DESCRIPTION, text, part)));
    }
}

const struct writer perfetto_writer = {
    .open = open_stream,
    .write = write_events,
    .close = close_stream,
    .mark_time_zero = mark_time_zero,
    .before_description = "",
    .after_description = "",
    .add_description = add_description,
    .frame = &packet_frame,
    .viewable_size = 500000000, /* packets grow up to four times when loaded */
};
