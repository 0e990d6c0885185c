/* Chrome JSON. All that repeats stands together, so that it compresses into one match. */
#include "trace/formats/json/json_writer.h"

#include "trace/formats/json/json_stream.h"
#include "trace/import/import.h"
#include "trace/json_text/json_details.h"
#include "trace/model/meaning_words.h"
#include "trace/model/names.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    HELD_LIMIT = 1 << 20,
    VIEWABLE_SIZE = 1000000000
};

/* Every argument is written with a comma before it; the first comma becomes the brace. */
ALWAYS_INLINE char *open_arguments(char *at)
{
    return PUT_LITERAL(at, ",\"args\":");
}

ALWAYS_INLINE char *close_arguments(char *first, char *at)
{
    if (at == first)
        return first - (sizeof ",\"args\":" - 1);
    *first = '{';
    *at = '}';
    return at + 1;
}

ALWAYS_INLINE char *close_with_details(char *first, char *at, const struct details *details)
{
    bool has_fields = false;

    at = close_arguments(first, details ? put_arguments(at, details, &has_fields) : at);
    return has_fields ? put_details(at, details, true) : at;
}

/* A hash that is the same for events whose text mostly differs only in its times and sizes. */
ALWAYS_INLINE uint32_t likeness_of(const struct event *event, uint32_t site, uint32_t request)
{
    return site * 0x9e3779b1U + request * 0x85ebca6bU + event->thread * 0xc2b2ae35U +
           event->comm * 0x27d4eb2fU + (uint32_t)event->peer * 0x165667b1U +
           (uint32_t)event->tag * 0x6a09e667U + event->kind * 0xbb67ae85U;
}

/* Follows the number that ends at `at`. The next one gets another likeness. */
ALWAYS_INLINE char *marked(struct stream *stream, char *at, uint32_t *likeness)
{
    packer_mark(stream->packer, at, *likeness);
    *likeness += 1U << (32 - MARK_KIND_BITS);
    return at;
}

ALWAYS_INLINE char *put_place(char *at, struct stream *stream, const struct track *track,
                              int64_t time_ns)
{
    return put_time(put_fragment(at, &track->ids), &stream->time_digits,
                    (uint64_t)MAX(time_ns - stream->setup.origin_ns, 0));
}

ALWAYS_INLINE char *put_tag_argument(char *at, int32_t tag, enum tag_argument argument)
{
    if (UNLIKELY(argument == SHOWN_AS_EXCLUSIVE))
        return stpcpy(PUT_LITERAL(at, ",\"" EXCLUSIVE_KEY "\":"), tag ? "true" : "false");
    at = UNLIKELY(argument == SHOWN_AS_LEVEL) ? PUT_LITERAL(at, ",\"" LEVEL_KEY "\":")
                                              : PUT_LITERAL(at, ",\"tag\":");
    return put_unsigned(at, (uint64_t)tag);
}

ALWAYS_INLINE char *put_envelope(char *at, const struct event *event, enum site_kind kind,
                                 const struct fragment *comm)
{
    at = put_fragment(at, comm);
    if (event->peer >= 0) {
        at = event->flags & EVENT_IS_COLLECTIVE ? PUT_LITERAL(at, ",\"root\":")
                                                : PUT_LITERAL(at, ",\"peer\":");
        at = put_unsigned(at, (uint64_t)event->peer);
    }
    if (event->tag >= 0)
        at = put_tag_argument(at, event->tag, tag_argument_of(kind, event->tag));
    if (event->bytes >= 0)
        at = put_unsigned(PUT_LITERAL(at, ",\"bytes\":"), (uint64_t)event->bytes);
    if (event_is_numbered_collective(event))
        at = put_unsigned(PUT_LITERAL(at, ",\"collective\":"), event->ordinal);
    return at;
}

/* A number at the end of an envelope gets a mark if it is likely to differ from the last. */
ALWAYS_INLINE char *marked_if_new(struct stream *stream, char *at, const struct event *event,
                                  int64_t *last_bytes, uint32_t *likeness)
{
    if (event->bytes == *last_bytes && !(event->flags & EVENT_IS_COLLECTIVE))
        return at;
    *last_bytes = event->bytes;
    packer_mark(stream->packer, at, *likeness);
    *likeness += 4U << (32 - MARK_KIND_BITS);
    return at;
}

static char *put_remarks(char *at, const struct event *event)
{
    if (event->flags & EVENT_UNFINISHED)
        at = PUT_LITERAL(at, ",\"unfinished\":true");
    if (event->flags & EVENT_CLIPPED)
        at = PUT_LITERAL(at, ",\"clipped\":true");
    if (event->flags & EVENT_ESTIMATED)
        at = PUT_LITERAL(at, ",\"estimated\":true");
    if (event->flags & EVENT_UNCERTAIN)
        at = PUT_LITERAL(at, ",\"uncertain_order\":true");
    if (event->flags & EVENT_FAILED)
        at = put_integer(PUT_LITERAL(at, ",\"error\":"), event->error);
    return at;
}

ALWAYS_INLINE char *put_request(char *at, uint32_t request)
{
    return request ? put_unsigned(PUT_LITERAL(at, ",\"" REQUEST_KEY "\":"), request) : at;
}

/* Leaves the lists empty. */
static char *put_lists(char *at, struct call_fields *call)
{
    for (int i = 0; i < LIST_COUNT; i++) {
        if (!call->lists[i].count)
            continue;
        at = PUT_LITERAL(stpcpy(PUT_LITERAL(at, ",\""), call_list_keys[i]), "\":");
        at = put_string(at, call->lists[i].items);
    }
    call_fields_clear_lists(call);
    return at;
}

/* NULL when memory runs out. */
ALWAYS_INLINE char *open_event(struct stream *stream, const struct track *track,
                               const struct site_text *site, const struct details *details)
{
    return json_stream_room(stream, site->head.length + site->source.length + track->ids.length +
                                        (details ? details_json_size(details) : 0) +
                                        (track->call.depth ? call_fields_size(&track->call) : 0));
}

/* Moves the event that is being written, and ends at `end`, into the held text at `position`. */
static void hold(struct stream *stream, struct track *track, const char *end, size_t position)
{
    const char *start = stream->packer->text + stream->packer->length;
    size_t length = (size_t)(end - start);

    packer_unmark_item(stream->packer);
    if (!ARRAY_RESERVE(track->held, track->held.count + length)) {
        stream->failed = true;
        return;
    }
    char *at = track->held.items + position;
    memmove(at + length, at, track->held.count - position);
    memcpy(at, start, length);
    track->held.count += length;
}

static void release_held(struct stream *stream, struct track *track, size_t from)
{
    size_t length = track->held.count - from;
    char *at = json_stream_room(stream, length);

    if (at)
        packer_close_item(stream->packer, mempcpy(at, track->held.items + from, length));
    track->held.count = from;
}

/* Of events with one time, Perfetto wants a slice before all that lies in it. But a slice is only
 * written at its end, so those wait for it. The held events from `held_from` on wait for this one.
 */
ALWAYS_INLINE void close_event(struct stream *stream, struct track *track, char *at,
                               int64_t time_ns, size_t held_from)
{
    *at++ = '}';
    if (UNLIKELY(track->open.count &&
                 track->open.items[track->open.count - 1].begin_ns == time_ns && !track->is_async &&
                 track->held.count < HELD_LIMIT)) {
        hold(stream, track, at, held_from);
        return;
    }
    packer_close_item(stream->packer, at);
    if (UNLIKELY(track->held.count > held_from))
        release_held(stream, track, held_from);
}

ALWAYS_INLINE char *put_extent(char *at, struct stream *stream, const struct track *track,
                               int64_t begin_ns, int64_t duration_ns, uint32_t likeness)
{
    at = marked(stream, put_place(at, stream, track, begin_ns), &likeness);
    at = put_microseconds(PUT_LITERAL(at, ",\"dur\":"), (uint64_t)MAX(duration_ns, 0));
    return marked(stream, at, &likeness);
}

static char *put_id(char *at, uint64_t id)
{
    return at + sprintf(at, "\"0x%" PRIx64 "\"", id);
}

/* Writes an event that has no duration. `fields` is text for before its arguments. */
static void write_point(struct stream *stream, struct track *track, const struct event *event,
                        int phase, const char *fields)
{
    const struct site_text *site = json_stream_site(stream, event->site);
    const struct details *details = event_details(event);
    char *start = open_event(stream, track, site, details);

    if (!start || !site->head.length)
        return;
    char *first = open_arguments(stpcpy(put_fragment(start, &site->head), fields)), *at = first;
    start[sizeof EVENT_OPENING - 1] = (char)phase;
    if (event->kind == EVENT_END || event->kind == EVENT_INSTANT)
        at = put_remarks(put_fragment(at, &site->source), event);
    at = put_place(close_with_details(first, at, details), stream, track, event->time_ns);
    packer_mark(stream->packer, at, likeness_of(event, event->site, (uint32_t)phase));
    close_event(stream, track, at, event->time_ns, track->held.count);
}

/* Ids are local to the process. Where there is none, the track has to tell slices apart. */
static void write_async(struct stream *stream, struct track *track, const struct event *event,
                        int phase, uint64_t id)
{
    char fields[64];

    id = id ? id : UINT64_MAX - event->thread;
    memcpy(put_id(PUT_LITERAL(fields, ",\"id2\":{\"local\":"), id), "}", sizeof "}");
    write_point(stream, track, event, phase, fields);
}

ALWAYS_INLINE void begin_slice(struct stream *stream, struct track *track,
                               const struct event *begin)
{
    stream->failed |=
        !ARRAY_PUSH(track->open, (struct open_slice){begin->time_ns, begin->flow, begin->site,
                                                     (uint32_t)track->held.count});
    if (UNLIKELY(track->is_async))
        write_async(stream, track, begin, 'b', begin->flow);
}

ALWAYS_INLINE void end_slice(struct stream *stream, struct track *track, const struct event *end)
{
    if (!track->open.count)
        return;
    struct open_slice slice = track->open.items[--track->open.count];
    if (UNLIKELY(track->is_async)) {
        struct event named = *end;

        named.site = slice.site;
        write_async(stream, track, &named, 'e', slice.async_id);
        return;
    }
    track->last_end_ns = end->time_ns;
    struct site_text *site = json_stream_site(stream, slice.site);
    bool has_fields = track->call.depth > track->open.count;
    uint32_t likeness = likeness_of(end, slice.site, has_fields ? track->call.sent : 0);
    const struct details *details = event_details(end);
    const struct fragment *comm =
        event_has_envelope(end) ? json_stream_comm(stream, end->comm) : NULL;
    char *at = open_event(stream, track, site, details);
    if (UNLIKELY(!at))
        return;
    char *first = open_arguments(put_fragment(at, &site->head));

    at = put_fragment(first, &site->source);
    if (comm)
        at = marked_if_new(stream, put_envelope(at, end, site->kind, comm), end, &site->last_bytes,
                           &likeness);
    if (UNLIKELY(end->flags & (EVENT_UNFINISHED | EVENT_CLIPPED | EVENT_ESTIMATED |
                               EVENT_UNCERTAIN | EVENT_FAILED)))
        at = put_remarks(at, end);
    at = close_with_details(first, at, details);
    if (has_fields) {
        at = put_lists(put_request(at, track->call.sent), &track->call);
        call_fields_close(&track->call);
    }
    at = put_extent(at, stream, track, slice.begin_ns, end->time_ns - slice.begin_ns, likeness);
    close_event(stream, track, at, slice.begin_ns, slice.held_from);
}

/* The slice is as long as the calls took, not as the run of them lasted. */
static void write_polls(struct stream *stream, struct track *track, const struct event *polls)
{
    const struct site_text *site = json_stream_site(stream, polls->site);
    char *at = open_event(stream, track, site, NULL);

    if (!at)
        return;
    char *first = open_arguments(put_fragment(at, &site->head));

    at = PUT_LITERAL(put_fragment(first, &site->source), ",\"estimated\":true,\"failed_calls\":");
    at = put_unsigned(at, polls->calls);
    at = put_integer(PUT_LITERAL(at, ",\"observed_ns\":"), polls->observed_ns);
    at = close_arguments(first, put_remarks(at, polls));
    at = put_extent(at, stream, track, polls->time_ns, polls->estimated_ns,
                    likeness_of(&(struct event){.thread = polls->thread}, polls->site, 0));
    close_event(stream, track, at, polls->time_ns, track->held.count);
}

/* An arrow ends on a marker of its own. On the receiving call it would point backwards whenever
 * that call began first. */
ALWAYS_INLINE void write_marker(struct stream *stream, struct track *track,
                                const struct event *event)
{
    const struct fragment *comm = json_stream_comm(stream, event->comm);
    char *at = json_stream_room(stream, track->ids.length);

    if (!at)
        return;
    at = event->kind == EVENT_SEND
             ? PUT_LITERAL(at, EVENT_OPENING "X\",\"name\":\"sent\",\"cat\":\"message\",\"dur\":0")
             : PUT_LITERAL(at,
                           EVENT_OPENING "X\",\"name\":\"received\",\"cat\":\"message\",\"dur\":0");
    char *first = open_arguments(at);
    uint32_t likeness = likeness_of(event, 0, event->request);

    at = marked_if_new(stream, put_envelope(first, event, KIND_SPAN, comm), event,
                       &track->last_marker_bytes, &likeness);
    at = put_place(put_request(close_arguments(first, at), event->request), stream, track,
                   event->time_ns);
    packer_mark(stream->packer, at, likeness);
    close_event(stream, track, at, event->time_ns, track->held.count);
}

ALWAYS_INLINE void write_arrow(struct stream *stream, struct track *track,
                               const struct event *event)
{
    char *at = json_stream_room(stream, track->ids.length);

    if (!at)
        return;
    at = event->kind == EVENT_SEND
             ? PUT_LITERAL(at, EVENT_OPENING "s\",\"name\":\"message\",\"cat\":\"mpi\"")
             : PUT_LITERAL(at,
                           EVENT_OPENING "f\",\"bp\":\"e\",\"name\":\"message\",\"cat\":\"mpi\"");
    uint32_t likeness =
        likeness_of(&(struct event){.thread = event->thread}, event->kind, UINT32_MAX);

    at = marked(stream, put_place(at, stream, track, event->time_ns), &likeness);
    at = marked(stream, put_unsigned(PUT_LITERAL(at, ",\"id\":"), event->flow), &likeness);
    close_event(stream, track, at, event->time_ns, track->held.count);
}

ALWAYS_INLINE void write_message(struct stream *stream, struct track *track,
                                 const struct event *event)
{
    bool is_send = event->kind == EVENT_SEND;

    if (event->flags & EVENT_HIDDEN)
        return;
    /* Perfetto binds a flow to a slice at the same time only if the slice comes first. */
    if (!is_send || event->flags & EVENT_STANDS_ALONE) {
        write_marker(stream, track, event);
    } else if (event->request && track->open.count) {
        stream->failed |= !call_fields_open(&track->call, track->open.count);
        track->call.sent = event->request;
    }
    if (is_send || event->flags & EVENT_HAS_ARROW)
        write_arrow(stream, track, event);
}

static void add_to_lists(struct stream *stream, struct track *track, const struct event *event)
{
    if (!track->open.count || track->is_async)
        return;
    stream->failed |= !call_fields_open(&track->call, track->open.count) ||
                      !call_fields_add(&track->call, stream->setup.process, event);
    if (LIKELY(!call_fields_are_full(&track->call)))
        return;
    char *at = json_stream_room(stream, track->ids.length + call_fields_size(&track->call));
    if (!at)
        return;
    at = PUT_LITERAL(at, EVENT_OPENING "M\",\"name\":\"" LISTS_EVENT_NAME "\"");
    close_event(stream, track,
                put_place(put_lists(at, &track->call), stream, track, event->time_ns),
                event->time_ns, track->held.count);
}

/* Perfetto takes the parts of a flow that have one time in the order of the file, and so loses an
 * arrow whose start is still held. Its end comes a nanosecond later. */
static int64_t time_after_held_part(struct stream *stream, const struct track *track,
                                    const struct event *flow)
{
    struct held_flow *held = &stream->held_flows[flow->flow % COUNT_OF(stream->held_flows)];
    int64_t time_ns = flow->time_ns;

    if (held->id == flow->flow && held->track && held->track != track && held->track->held.count &&
        (flow->tag == FLOW_STEP || flow->tag == FLOW_END))
        time_ns = MAX(time_ns, held->time_ns + 1);
    if (flow->tag == FLOW_START || flow->tag == FLOW_STEP)
        *held = (struct held_flow){flow->flow, time_ns, track};
    return time_ns;
}

/* Perfetto binds a flow to the slice that began last, even if that has ended since. An end, which
 * closes no whole slice, makes it notice. */
static void pass_ended_slices(struct stream *stream, struct track *track, int64_t time_ns)
{
    if (!track->open.count || track->last_end_ns >= time_ns ||
        track->last_end_ns <= track->open.items[track->open.count - 1].begin_ns)
        return;
    char *at = json_stream_room(stream, track->ids.length);

    if (!at)
        return;
    at = PUT_LITERAL(at, EVENT_OPENING "E\",\"name\":\"" IDLE_END_NAME "\",\"cat\":\"" OWN_CATEGORY
                                       "\"");
    close_event(stream, track, put_place(at, stream, track, time_ns - 1), time_ns - 1,
                track->held.count);
    track->last_end_ns = INT64_MIN;
}

static void write_flow(struct stream *stream, struct track *track, const struct event *given)
{
    struct event flow = *given;
    char fields[80], *at = PUT_LITERAL(fields, ",\"id\":");

    if (flow.tag != FLOW_END_AT_NEXT)
        pass_ended_slices(stream, track, flow.time_ns);
    flow.time_ns = time_after_held_part(stream, track, given);
    /* Readers hold a number in a double. */
    at = flow.flow >> 53 ? put_id(at, flow.flow) : put_unsigned(at, flow.flow);
    stpcpy(at, flow.tag == FLOW_END ? ",\"bp\":\"e\"" : "");
    write_point(stream, track, &flow,
                flow.tag == FLOW_START  ? 's'
                : flow.tag == FLOW_STEP ? 't'
                                        : 'f',
                fields);
}

static void write_instant(struct stream *stream, struct track *track, const struct event *event)
{
    if (event->tag == 't')
        track->last_end_ns = event->time_ns;
    if (track->is_async)
        write_async(stream, track, event, 'n', event->flow);
    else
        write_point(stream, track, event, 'i',
                    event->tag == 'g'   ? ",\"s\":\"g\""
                    : event->tag == 'p' ? ",\"s\":\"p\""
                                        : ",\"s\":\"t\"");
}

static bool is_phase(int32_t character)
{
    return character > ' ' && character < 0x7f && character != '"' && character != '\\';
}

ALSO_FOR_NEW_CPUS static bool write_events(struct stream *stream, const struct event *events,
                                           size_t count)
{
    for (const struct event *event = events; event < events + count; event++) {
        struct track *track = &stream->tracks[event->thread];

        if (UNLIKELY(!track->ids.length) && !json_stream_prepare_track(stream, event->thread))
            return false;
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
            write_instant(stream, track, event);
            break;
        case EVENT_COUNTER:
            write_point(stream, track, event, 'C', "");
            break;
        case EVENT_FLOW:
            write_flow(stream, track, event);
            break;
        case EVENT_OTHER:
            write_point(stream, track, event, is_phase(event->tag) ? event->tag : '?', "");
            break;
        default:
            break;
        }
    }
    return !stream->failed && !stream->packer->failed;
}

static bool mark_time_zero(struct stream *stream, int64_t first_ns)
{
    char *at = packer_open_item(stream->packer);

    (void)first_ns;
    packer_close_item(stream->packer, PUT_LITERAL(at, EVENT_OPENING "i\",\"name\":\"" TIME_ZERO_NAME
                                                                    "\",\"cat\":\"" OWN_CATEGORY
                                                                    "\",\"s\":\"g\",\"ts\":0}"));
    return !stream->packer->failed;
}

static struct stream *open_object(const struct stream_setup *setup, struct packer *packer)
{
    return json_stream_open(setup, packer, "{\"traceEvents\":[\n");
}

static struct stream *open_array(const struct stream_setup *setup, struct packer *packer)
{
    return json_stream_open(setup, packer, "[");
}

const struct writer json_writer = {
    .open = open_object,
    .write = write_events,
    .close = json_stream_close,
    .mark_time_zero = mark_time_zero,
    .viewable_size = VIEWABLE_SIZE,
    .before_description = "\n],\n\"metadata\":{\"rankweave\":",
    .after_description = "}\n",
    .keeps_other_members = true,
};

const struct writer json_array_writer = {
    .open = open_array,
    .write = write_events,
    .close = json_stream_close,
    .mark_time_zero = mark_time_zero,
    .viewable_size = VIEWABLE_SIZE,
    .before_description = EVENT_OPENING "M\",\"name\":\"rankweave\",\"args\":",
    .after_description = "}\n]\n",
};
