/* Chrome JSON, from text fragments that are prepared once per site, thread and communicator.
 * All that repeats stands together, so that it compresses into one match. */
#include "base/compiler.h"
#include "trace/write/json_text.h"
#include "trace/write/writer.h"

_Static_assert(4 * JSON_STRING_SIZE(SITE_TEXT_LIMIT) + 4096 < PACKER_ITEM_LIMIT,
               "an event with the longest site must fit");

struct fragment {
    char *text;
    size_t length;
};

struct site_text {
    struct fragment head;   /* up to and including the category */
    struct fragment source; /* arguments; empty if the site has no location */
};

struct open_slice {
    int64_t begin_ns;
    uint32_t site;
};

struct track {
    char ids[48]; /* ,"pid":1,"tid":2,"ts": */
    size_t ids_length;
    ARRAY(struct open_slice) open;
};

struct stream {
    struct stream_setup setup;
    struct packer *packer;
    /* One more than the process has, for those that are not defined. */
    struct site_text *sites;
    struct track *tracks;
    /* Direct-mapped, since a program may make millions of communicators. */
    struct {
        uint32_t comm;
        struct fragment arguments;
    } comms[64];
    bool has_main_thread;
    bool failed;
};

ALWAYS_INLINE char *put_fragment(char *at, const struct fragment *fragment)
{
    return (char *)memcpy(at, fragment->text, fragment->length) + fragment->length;
}

/* Fragments are drafted in the packer's free room, and copied from there. */
static void keep(struct stream *stream, struct fragment *fragment, const char *draft,
                 const char *end)
{
    static char nothing[1];
    size_t length = (size_t)(end - draft);
    char *text = length ? malloc(length) : NULL;

    if (fragment->length)
        free(fragment->text);
    stream->failed |= length && !text;
    *fragment = text ? (struct fragment){memcpy(text, draft, length), length}
                     : (struct fragment){nothing, 0};
}

static void prepare_site(struct stream *stream, struct site_text *text, const struct site *site)
{
    char *draft = packer_open_item(stream->packer), *at = draft;

    at = PUT_LITERAL(at, ",\n{\"ph\":\"X\",\"name\":");
    at = put_string(at, site_name(site));
    at = PUT_LITERAL(at, ",\"cat\":");
    at = put_string(at, site_category(site));
    keep(stream, &text->head, draft, at);

    at = draft;
    if (site && *site->function)
        at = put_string(PUT_LITERAL(at, ",\"function\":"), site->function);
    if (site && *site->file) {
        at = put_string(PUT_LITERAL(at, ",\"file\":"), site->file);
        at = put_unsigned(PUT_LITERAL(at, ",\"line\":"), site->line);
    }
    keep(stream, &text->source, draft, at);
}

ALWAYS_INLINE const struct site_text *site_text(struct stream *stream, uint32_t site)
{
    const struct process *process = stream->setup.process;
    bool defined = site < process->sites.count && process->sites.items[site].name;
    struct site_text *text = &stream->sites[defined ? site : process->sites.count];

    if (UNLIKELY(!text->head.text))
        prepare_site(stream, text, defined ? &process->sites.items[site] : NULL);
    return text;
}

static const struct fragment *comm_arguments(struct stream *stream, uint32_t index)
{
    size_t slot = index % COUNT_OF(stream->comms);

    if (UNLIKELY(stream->comms[slot].comm != index || !stream->comms[slot].arguments.text)) {
        const struct comm *comm = process_comm(stream->setup.process, index);
        char *draft = packer_open_item(stream->packer), *at = draft, id[COMM_ID_TEXT_SIZE];
        if (comm) {
            comm_id_text(comm->id, id);
            at = put_string(PUT_LITERAL(at, ",\"comm\":"), id);
        }
        if (comm && comm->name && *comm->name)
            at = put_string(PUT_LITERAL(at, ",\"comm_name\":"), comm->name);
        keep(stream, &stream->comms[slot].arguments, draft, at);
        stream->comms[slot].comm = index;
    }
    return &stream->comms[slot].arguments;
}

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

ALWAYS_INLINE char *put_place(char *at, const struct stream *stream, const struct track *track,
                              int64_t time_ns)
{
    memcpy(at, track->ids, sizeof track->ids);
    return put_microseconds(at + track->ids_length,
                            (uint64_t)MAX(time_ns - stream->setup.origin_ns, 0));
}

static char *put_envelope(char *at, const struct event *event, const struct fragment *comm)
{
    at = put_fragment(at, comm);
    if (event->peer >= 0) {
        at = event->flags & EVENT_IS_COLLECTIVE ? PUT_LITERAL(at, ",\"root\":")
                                                : PUT_LITERAL(at, ",\"peer\":");
        at = put_unsigned(at, (uint64_t)event->peer);
    }
    if (event->tag >= 0)
        at = put_unsigned(PUT_LITERAL(at, ",\"tag\":"), (uint64_t)event->tag);
    if (event->bytes >= 0)
        at = put_unsigned(PUT_LITERAL(at, ",\"bytes\":"), (uint64_t)event->bytes);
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

ALWAYS_INLINE void finish_slice(struct stream *stream, char *at, const struct track *track,
                                int64_t begin_ns, int64_t duration_ns)
{
    at = put_place(at, stream, track, begin_ns);
    at = put_microseconds(PUT_LITERAL(at, ",\"dur\":"), (uint64_t)MAX(duration_ns, 0));
    *at++ = '}';
    packer_close_item(stream->packer, at);
}

static void write_slice(struct stream *stream, struct track *track, const struct event *end)
{
    if (!track->open.count)
        return;
    struct open_slice slice = track->open.items[--track->open.count];
    const struct site_text *site = site_text(stream, slice.site);
    const struct fragment *comm =
        end->flags & EVENT_IS_MPI_TIME ? comm_arguments(stream, end->comm) : NULL;
    char *first = open_arguments(put_fragment(packer_open_item(stream->packer), &site->head));
    char *at = put_fragment(first, &site->source);

    if (comm)
        at = put_envelope(at, end, comm);
    if (UNLIKELY(end->flags & (EVENT_UNFINISHED | EVENT_CLIPPED | EVENT_ESTIMATED |
                               EVENT_UNCERTAIN | EVENT_FAILED)))
        at = put_remarks(at, end);
    finish_slice(stream, close_arguments(first, at), track, slice.begin_ns,
                 end->time_ns - slice.begin_ns);
}

/* The slice is as long as the calls took, not as the run of them lasted. */
static void write_polls(struct stream *stream, const struct track *track, const struct event *polls)
{
    const struct site_text *site = site_text(stream, polls->site);
    char *at = put_fragment(packer_open_item(stream->packer), &site->head);

    at = PUT_LITERAL(at, ",\"args\":{\"estimated\":true,\"failed_calls\":");
    at = put_unsigned(at, polls->calls);
    at = put_integer(PUT_LITERAL(at, ",\"observed_ns\":"), polls->observed_ns);
    at = put_remarks(at, polls);
    *at++ = '}';
    finish_slice(stream, at, track, polls->time_ns, polls->estimated_ns);
}

/* An arrow ends on a marker of its own. On the receiving call it would point backwards whenever
 * that call began first. */
static void write_marker(struct stream *stream, const struct track *track,
                         const struct event *event)
{
    const struct fragment *comm = comm_arguments(stream, event->comm);
    char *at = packer_open_item(stream->packer);

    at = event->kind == EVENT_SEND
             ? PUT_LITERAL(at, ",\n{\"ph\":\"X\",\"name\":\"sent\",\"cat\":\"message\",\"dur\":0")
             : PUT_LITERAL(at,
                           ",\n{\"ph\":\"X\",\"name\":\"received\",\"cat\":\"message\",\"dur\":0");
    char *first = open_arguments(at);
    at = close_arguments(first, put_envelope(first, event, comm));
    at = put_place(at, stream, track, event->time_ns);
    *at++ = '}';
    packer_close_item(stream->packer, at);
}

static void write_flow(struct stream *stream, const struct track *track, const struct event *event)
{
    char *at = packer_open_item(stream->packer);

    at =
        event->kind == EVENT_SEND
            ? PUT_LITERAL(at, ",\n{\"ph\":\"s\",\"name\":\"message\",\"cat\":\"mpi\"")
            : PUT_LITERAL(at, ",\n{\"ph\":\"f\",\"bp\":\"e\",\"name\":\"message\",\"cat\":\"mpi\"");
    at = put_place(at, stream, track, event->time_ns);
    at = put_unsigned(PUT_LITERAL(at, ",\"id\":"), event->flow);
    *at++ = '}';
    packer_close_item(stream->packer, at);
}

static void write_message(struct stream *stream, const struct track *track,
                          const struct event *event)
{
    bool is_send = event->kind == EVENT_SEND;

    if (event->flags & EVENT_HIDDEN)
        return;
    /* Perfetto binds a flow to a slice at the same time only if the slice comes first. */
    if (!is_send || event->flags & EVENT_STANDS_ALONE)
        write_marker(stream, track, event);
    if (is_send || event->flags & EVENT_HAS_ARROW)
        write_flow(stream, track, event);
}

/* Thread ids are unique in the file, or Perfetto mixes up their names. It knows the main thread by
 * an id equal to the pid. */
static void name_track(struct stream *stream, struct track *track, uint32_t thread)
{
    const struct stream_setup *setup = &stream->setup;
    const struct thread *known = &setup->process->threads.items[thread];
    uint64_t base = (uint64_t)setup->pid_base;
    bool is_main = known->system_id && known->system_id == setup->process->system_id &&
                   !stream->has_main_thread;
    uint64_t tid =
        (uint64_t)setup->pid + (is_main ? 0 : base * (1 + thread % (INT32_MAX / base - 2)));
    char *ids = packer_open_item(stream->packer), *at = ids;

    stream->has_main_thread |= is_main;
    at = put_unsigned(PUT_LITERAL(at, ",\"pid\":"), (uint64_t)setup->pid);
    at = put_unsigned(PUT_LITERAL(at, ",\"tid\":"), tid);
    size_t length = (size_t)(at - ids);
    track->ids_length = (size_t)(PUT_LITERAL(at, ",\"ts\":") - ids);
    memcpy(track->ids, ids, track->ids_length);

    at = PUT_LITERAL(ids, ",\n{\"ph\":\"M\",\"name\":\"thread_name\"");
    at = put_fragment(at, &(struct fragment){track->ids, length});
    at = put_string(PUT_LITERAL(at, ",\"args\":{\"name\":"), *known->name ? known->name : "thread");
    at = put_integer(PUT_LITERAL(at, ",\"system_tid\":"), known->system_id);
    packer_close_item(stream->packer, PUT_LITERAL(at, "}}"));
}

static bool write_events(struct stream *stream, const struct event *events, size_t count)
{
    for (const struct event *event = events; event < events + count; event++) {
        struct track *track = &stream->tracks[event->thread];
        if (UNLIKELY(!track->ids_length))
            name_track(stream, track, event->thread);
        switch (event->kind) {
        case EVENT_BEGIN:
            stream->failed |=
                !ARRAY_PUSH(track->open, (struct open_slice){event->time_ns, event->site});
            break;
        case EVENT_END:
            write_slice(stream, track, event);
            break;
        case EVENT_POLLS:
            write_polls(stream, track, event);
            break;
        case EVENT_SEND:
        case EVENT_RECEIVE:
            write_message(stream, track, event);
            break;
        default:
            break;
        }
    }
    return !stream->failed;
}

static void name_process(const struct stream_setup *setup, struct packer *packer)
{
    char *at = packer_open_item(packer);

    at = setup->opens_file ? PUT_LITERAL(at, "{\"traceEvents\":[\n") : PUT_LITERAL(at, ",\n");
    at = PUT_LITERAL(at, "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":");
    at = put_integer(at, setup->pid);
    at = put_string(PUT_LITERAL(at, ",\"args\":{\"name\":"), setup->name);
    at = PUT_LITERAL(at, "}},\n{\"ph\":\"M\",\"name\":\"process_sort_index\",\"pid\":");
    at = put_integer(at, setup->pid);
    at = put_integer(PUT_LITERAL(at, ",\"args\":{\"sort_index\":"), setup->sort_index);
    packer_close_item(packer, PUT_LITERAL(at, "}}"));
}

static void close_stream(struct stream *stream)
{
    const struct process *process = stream->setup.process;

    for (size_t i = 0; stream->sites && i <= process->sites.count; i++) {
        keep(stream, &stream->sites[i].head, NULL, NULL);
        keep(stream, &stream->sites[i].source, NULL, NULL);
    }
    for (size_t i = 0; i < COUNT_OF(stream->comms); i++)
        keep(stream, &stream->comms[i].arguments, NULL, NULL);
    for (size_t i = 0; stream->tracks && i < process->threads.count; i++)
        ARRAY_FREE(stream->tracks[i].open);
    free(stream->sites);
    free(stream->tracks);
    free(stream);
}

static struct stream *open_stream(const struct stream_setup *setup, struct packer *packer)
{
    struct stream *stream = calloc(1, sizeof *stream);

    if (!stream)
        return NULL;
    stream->setup = *setup;
    stream->packer = packer;
    stream->sites = calloc(setup->process->sites.count + 1, sizeof *stream->sites);
    stream->tracks = calloc(setup->process->threads.count + 1, sizeof *stream->tracks);
    if (!stream->sites || !stream->tracks) {
        close_stream(stream);
        return NULL;
    }
    name_process(setup, packer);
    return stream;
}

const struct writer json_writer = {
    .open = open_stream,
    .write = write_events,
    .close = close_stream,
    .before_description = "\n],\n\"metadata\":{\"rankweave\":",
    .after_description = "}}\n",
};
