#include "gather/increment_writer.h"

#include "base/hash.h"
#include "spool/reader/notes.h"
#include "trace/formats/json/json_writer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    FIRST_TRACK_ID = 1 << 30 /* above all thread ids */
};

void increment_writer_start(struct increment_writer *writer, const struct process *process,
                            given_tracks *tracks, int fd)
{
    *writer = (struct increment_writer){.process = process, .tracks = tracks};
    output_adopt(&writer->output, fd, false);
    writer->out_of_memory = !packer_start(&writer->packer, false, NULL);
}

/* The view has the process's threads, then the given tracks; and one more site. */
static bool open_stream(struct increment_writer *writer)
{
    const struct process *process = writer->process;
    struct process *view = &writer->view;
    size_t thread_count = process->threads.count + INCREMENT_TRACK_LIMIT;

    writer->shown =
        (struct shown_process){.pid = (int32_t)process->system_id,
                               .sort_index = MAX(process->rank, 0),
                               .name = (char *)(*process->name ? process->name : process->program),
                               .labels = ""};
    if (!ARRAY_EXTEND(view->threads, thread_count) ||
        !ARRAY_EXTEND(view->sites, process->sites.count + 1) ||
        !(writer->tids = calloc(thread_count, sizeof *writer->tids)))
        return false;
    for (size_t i = 0; i < process->threads.count; i++) {
        view->threads.items[i] = process->threads.items[i];
        writer->tids[i] = process->threads.items[i].system_id;
    }
    for (size_t i = 0; i < process->sites.count; i++)
        view->sites.items[i] = process->sites.items[i];
    view->sites.items[process->sites.count] =
        (struct site){"rankweave_process", "", "", "", .line = 0};
    writer->stream = json_writer.open(
        &(struct stream_setup){.process = view, .shown = &writer->shown, .tids = writer->tids},
        &writer->packer);
    return writer->stream;
}

static bool is_ready(struct increment_writer *writer)
{
    writer->out_of_memory = writer->out_of_memory || (!writer->stream && !open_stream(writer));
    return !writer->out_of_memory;
}

static void hand_over_pieces(struct increment_writer *writer)
{
    piece_list *pieces = packer_pieces(&writer->packer);

    for (size_t at = 0; at < pieces->count;) {
        const struct piece *piece = (const struct piece *)(pieces->items + at);

        output_append(&writer->output, piece);
        at += piece_span(piece);
    }
    pieces->count = 0;
}

void increment_writer_add(struct increment_writer *writer, const struct event *events, size_t count)
{
    if (count && is_ready(writer))
        writer->out_of_memory = !json_writer.write(writer->stream, events, count);
    hand_over_pieces(writer);
}

static uint32_t choose_track(struct increment_writer *writer, const char *name, int64_t start_ns,
                             int64_t end_ns)
{
    given_tracks *tracks = writer->tracks;
    size_t index = 0;

    while (index < MIN(tracks->count, INCREMENT_TRACK_LIMIT - 1) &&
           (strncmp(tracks->items[index].name, name, THREAD_NAME_SIZE - 1) != 0 ||
            tracks->items[index].end_ns > start_ns))
        index++;
    if (!ARRAY_EXTEND(*tracks, index + 1)) {
        writer->out_of_memory = true;
        return 0;
    }
    size_t thread = writer->process->threads.count + index;
    struct thread *shown = &writer->view.threads.items[thread];
    tracks->items[index].end_ns = end_ns;
    snprintf(tracks->items[index].name, THREAD_NAME_SIZE, "%s", name);
    memcpy(shown->name, tracks->items[index].name, THREAD_NAME_SIZE);
    shown->kind = TRACK_NAMED;
    writer->tids[thread] =
        (int32_t)(FIRST_TRACK_ID +
                  hash_add(hash_add(0, (uint64_t)writer->shown.pid), index) % FIRST_TRACK_ID);
    return (uint32_t)thread;
}

static void add_given_slice(struct increment_writer *writer, const struct event *unordered)
{
    const char *name = unordered_track(unordered, &writer->details);
    int64_t start_ns = MAX(unordered->bytes, 0), end_ns = MAX((int64_t)unordered->flow, start_ns);
    uint32_t track = choose_track(writer, name ? name : "", start_ns, end_ns);
    struct event slice[] = {event_at(start_ns, track, EVENT_BEGIN),
                            event_at(end_ns, track, EVENT_END)};

    writer->out_of_memory |= !name;
    slice[0].site = unordered->site;
    event_set_details(&slice[1], details_in(&writer->details));
    increment_writer_add(writer, slice, COUNT_OF(slice));
}

/* The two ends of an async span may lie in different increments, so each stands alone. */
void increment_writer_add_unordered(struct increment_writer *writer, struct event event)
{
    const struct details *own = event_details(&event);
    char id[40];

    if (!is_ready(writer))
        return;
    if (event.tag == 'X') {
        add_given_slice(writer, &event);
        return;
    }
    int length = snprintf(id, sizeof id, "{\"local\":\"0x%" PRIx64 "\"}", event.flow);
    writer->details.count = 0;
    writer->out_of_memory =
        (own && !details_add_packed(&writer->details, own->bytes, own->size)) ||
        !details_add(&writer->details, &(struct detail){"id2", DETAIL_JSON, true, .text = id,
                                                        .length = (size_t)length});
    event.kind = EVENT_OTHER;
    event_set_details(&event, details_in(&writer->details));
    increment_writer_add(writer, &event, 1);
}

void increment_writer_add_json(struct increment_writer *writer, char *array, size_t size)
{
    char *first = memchr(array, '{', size), *last = memrchr(array, '}', size);

    if (!first || last < first || writer->out_of_memory)
        return;
    /* The next appender takes a brace that starts a line for the start of an event. */
    for (char *at = first; (at = memchr(at, '\n', (size_t)(last - at)));)
        *at = ' ';
    packer_flush(&writer->packer);
    hand_over_pieces(writer);
    output_append_bytes(&writer->output, ",\n", 2);
    output_append_bytes(&writer->output, first, (size_t)(last + 1 - first));
}

void increment_writer_describe(struct increment_writer *writer, int64_t time_ns,
                               int64_t unix_time_ns)
{
    const struct process *process = writer->process;
    const struct details *lists[] = {details_in(&process->facts), details_in(&process->metadata)};
    struct event event = event_at(time_ns, 0, EVENT_OTHER);
    details_buffer *details = &writer->details;

    if (!writer->stream)
        return;
    details->count = 0;
    writer->out_of_memory |= !details_add_string(details, "host", process->host) ||
                             !details_add_integer(details, "unix_time_ns", unix_time_ns);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        writer->out_of_memory |=
            lists[i] && !details_add_packed(details, lists[i]->bytes, lists[i]->size);
    event.tag = 'M';
    event.site = (uint32_t)process->sites.count;
    event_set_details(&event, details_in(details));
    increment_writer_add(writer, &event, 1);
}

int increment_writer_finish(struct increment_writer *writer)
{
    packer_flush(&writer->packer);
    hand_over_pieces(writer);
    int error = writer->out_of_memory || writer->packer.failed ? ENOMEM : writer->output.error;

    if (writer->stream)
        json_writer.close(writer->stream);
    packer_free(&writer->packer);
    ARRAY_FREE(writer->view.threads);
    ARRAY_FREE(writer->view.sites);
    ARRAY_FREE(writer->details);
    free(writer->tids);
    return error;
}
