#include "trace/formats/json/json_stream.h"

#include "trace/formats/json/json_writer.h"
#include "trace/model/meaning_words.h"
#include "trace/model/names.h"

static char *room_for_texts(struct stream *stream, const char *a, const char *b, const char *c)
{
    char *at = json_stream_room(stream, JSON_STRING_SIZE(strlen(a) + strlen(b) + strlen(c)));

    stream->failed |= !at;
    return at;
}

/* Fragments are drafted in the packer's free room, and copied from there. */
static void keep(struct stream *stream, struct fragment *fragment, const char *draft,
                 const char *end)
{
    static char nothing[FRAGMENT_CHUNK];
    size_t length = (size_t)(end - draft);
    char *text = length ? malloc(length + FRAGMENT_CHUNK) : NULL;

    if (fragment->length)
        free(fragment->text);
    stream->failed |= length && !text;
    *fragment = text ? (struct fragment){memcpy(text, draft, length), length}
                     : (struct fragment){nothing, 0};
}

void json_stream_prepare_site(struct stream *stream, struct site_text *text,
                              const struct site *site)
{
    char *draft = room_for_texts(stream, site_name(site), site_category(site), ""), *at = draft;

    if (at)
        at = put_string(PUT_LITERAL(at, EVENT_OPENING "X\",\"name\":"), site_name(site));
    if (at && *site_category(site))
        at = put_string(PUT_LITERAL(at, ",\"cat\":"), site_category(site));
    if (at && !names_give_meaning(site))
        at = put_string(PUT_LITERAL(at, ",\"" MEANING_KEY "\":"),
                        meaning_text(site_meaning(site), (char[MEANING_TEXT_SIZE]){0}));
    keep(stream, &text->head, draft, at);

    at = draft = site ? room_for_texts(stream, site->function, site->file, "") : NULL;
    if (at && *site->function)
        at = put_string(PUT_LITERAL(at, ",\"function\":"), site->function);
    if (at && *site->file) {
        at = put_string(PUT_LITERAL(at, ",\"file\":"), site->file);
        at = put_unsigned(PUT_LITERAL(at, ",\"line\":"), site->line);
    }
    keep(stream, &text->source, draft, at);
    text->kind = site_meaning(site).kind;
}

void json_stream_prepare_comm(struct stream *stream, uint32_t index)
{
    size_t slot = index % COUNT_OF(stream->comms);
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

static char *put_pid(char *at, const struct shown_process *shown)
{
    at = PUT_LITERAL(at, ",\"pid\":");
    return shown->pid_text ? put_string(at, shown->pid_text) : put_integer(at, shown->pid);
}

/* Up to the first argument's value. `tid` is 0 for what concerns the process. */
static char *open_metadata(struct stream *stream, const struct shown_process *shown, int32_t tid,
                           const char *name, const char *key, const char *text)
{
    char *at = room_for_texts(stream, shown->pid_text ? shown->pid_text : "", text, "");

    if (!at)
        return NULL;
    at = put_pid(put_string(PUT_LITERAL(at, EVENT_OPENING "M\",\"name\":"), name), shown);
    if (tid)
        at = put_integer(PUT_LITERAL(at, ",\"tid\":"), tid);
    return PUT_LITERAL(put_string(PUT_LITERAL(at, ",\"args\":{"), key), ":");
}

static void write_sort_index(struct stream *stream, const struct shown_process *shown, int32_t tid,
                             int64_t index)
{
    char *at = open_metadata(stream, shown, tid, tid ? "thread_sort_index" : "process_sort_index",
                             "sort_index", "");

    if (at)
        packer_close_item(stream->packer, PUT_LITERAL(put_integer(at, index), "}}"));
}

static void name_thread(struct stream *stream, const struct thread *thread, int32_t tid)
{
    const struct shown_process *shown = &stream->setup.shown[thread->subprocess];
    char *at = open_metadata(stream, shown, tid, "thread_name", "name", thread->name);

    if (!at)
        return;
    at = put_string(at, *thread->name ? thread->name : "thread");
    at = thread->kind == TRACK_NAMED
             ? PUT_LITERAL(at, ",\"track\":true")
             : put_integer(PUT_LITERAL(at, ",\"system_tid\":"), thread->system_id);
    if (thread->role != TRACK_ROLE_PROGRAM)
        at = put_string(PUT_LITERAL(at, ",\"role\":"), track_role_word(thread->role));
    packer_close_item(stream->packer, PUT_LITERAL(at, "}}"));
    if (thread->sort_index)
        write_sort_index(stream, shown, tid, thread->sort_index);
}

bool json_stream_prepare_track(struct stream *stream, uint32_t index)
{
    const struct thread *thread = &stream->setup.process->threads.items[index];
    const struct shown_process *shown = &stream->setup.shown[thread->subprocess];
    struct track *track = &stream->tracks[index];
    char *draft = room_for_texts(stream, shown->pid_text ? shown->pid_text : "", "", "");

    if (!draft)
        return false;
    /* Viewers make their own tracks for async events. */
    track->is_async = thread->kind == TRACK_ASYNC;
    char *at = put_integer(PUT_LITERAL(put_pid(draft, shown), ",\"tid\":"),
                           track->is_async ? shown->pid : stream->setup.tids[index]);
    keep(stream, &track->ids, draft, PUT_LITERAL(at, ",\"ts\":"));
    if (!track->is_async)
        name_thread(stream, thread, stream->setup.tids[index]);
    return !stream->failed;
}

static void name_process(struct stream *stream, const struct shown_process *shown)
{
    char *at = open_metadata(stream, shown, 0, "process_name", "name", shown->name);

    if (at)
        packer_close_item(stream->packer, PUT_LITERAL(put_string(at, shown->name), "}}"));
    if (*shown->labels &&
        (at = open_metadata(stream, shown, 0, "process_labels", "labels", shown->labels)))
        packer_close_item(stream->packer, PUT_LITERAL(put_string(at, shown->labels), "}}"));
    write_sort_index(stream, shown, 0, shown->sort_index);
}

void json_stream_close(struct stream *stream)
{
    const struct process *process = stream->setup.process;

    for (size_t i = 0; stream->sites && i <= process->sites.count; i++) {
        keep(stream, &stream->sites[i].head, NULL, NULL);
        keep(stream, &stream->sites[i].source, NULL, NULL);
    }
    for (size_t i = 0; i < COUNT_OF(stream->comms); i++)
        keep(stream, &stream->comms[i].arguments, NULL, NULL);
    for (size_t i = 0; stream->tracks && i < process->threads.count; i++) {
        keep(stream, &stream->tracks[i].ids, NULL, NULL);
        ARRAY_FREE(stream->tracks[i].open);
        ARRAY_FREE(stream->tracks[i].held);
        call_fields_free(&stream->tracks[i].call);
    }
    free(stream->sites);
    free(stream->tracks);
    free(stream);
}

/* Viewers skip an "M" event that they do not know, and all after it can start with a comma. */
static void open_file(struct packer *packer, const char *opening)
{
    char *at = stpcpy(packer_open_item(packer), opening);

    packer_close_item(packer, PUT_LITERAL(at, JSON_FIRST_EVENT));
}

struct stream *json_stream_open(const struct stream_setup *setup, struct packer *packer,
                                const char *file_opening)
{
    struct stream *stream = calloc(1, sizeof *stream);

    if (!stream)
        return NULL;
    stream->setup = *setup;
    stream->packer = packer;
    stream->sites = calloc(setup->process->sites.count + 1, sizeof *stream->sites);
    stream->tracks = calloc(setup->process->threads.count + 1, sizeof *stream->tracks);
    stream->failed = !stream->sites || !stream->tracks;
    if (setup->opens_file)
        open_file(packer, file_opening);
    for (size_t i = 0; i <= setup->process->subprocesses.count; i++)
        if (setup->shown[i].name)
            name_process(stream, &setup->shown[i]);
    if (!stream->failed)
        return stream;
    json_stream_close(stream);
    return NULL;
}
