#include "trace/formats/otf2/writing/rank_writing.h"

#include "trace/formats/otf2/writing/slice_writing.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    BATCH = 256
};

/* The first thread that is no track stands for the rank in communicators. */
static size_t main_thread_of(const struct process *process)
{
    for (size_t i = 0; i < process->threads.count; i++)
        if (process->threads.items[i].kind == TRACK_THREAD && !process->threads.items[i].subprocess)
            return i;
    return 0;
}

static OTF2_LocationRef location_of(const struct process *process, size_t thread)
{
    size_t first = main_thread_of(process);

    return (uint64_t)(thread == first ? 0 : thread + (thread < first)) << 32 |
           (uint32_t)process->rank;
}

static OTF2_EvtWriter *open_location(struct written_archive *archive, OTF2_LocationRef location)
{
    OTF2_EvtWriter *writer = OTF2_Archive_GetEvtWriter(archive->handle, location);

    need_memory(writer);
    return writer;
}

/* `writer` is NULL if the location has no event. Readers look for both of its files even so. */
static void close_location(struct written_archive *archive, OTF2_LocationRef location,
                           OTF2_EvtWriter *writer, const char *name, OTF2_LocationType type)
{
    OTF2_DefWriter *local = OTF2_Archive_GetDefWriter(archive->handle, location);
    uint64_t count = 0;

    need_memory(local);
    writer = writer ?: open_location(archive, location);
    need_success(OTF2_EvtWriter_GetNumberOfEvents(writer, &count));
    need_success(OTF2_Archive_CloseEvtWriter(archive->handle, writer));
    need_success(OTF2_Archive_CloseDefWriter(archive->handle, local));
    need_success(OTF2_GlobalDefWriter_WriteLocation(archive->definitions.writer, location,
                                                    define_string(&archive->definitions, name),
                                                    type, count, (OTF2_LocationGroupRef)location));
}

static void write_location_group(struct written_archive *archive, int32_t rank, const char *label,
                                 const char *host, const char *remark)
{
    struct written_definitions *definitions = &archive->definitions;
    int digits = snprintf(NULL, 0, "%02d", archive->world_size - 1);
    char name[LABEL_TEXT_SIZE + 2 * PROCESS_TEXT_SIZE];

    snprintf(name, sizeof name, "%s%srank %0*d%s%s", label, *label ? " " : "", MIN(digits, 10),
             rank, *remark ? " " : "", remark);
    need_success(OTF2_GlobalDefWriter_WriteLocationGroup(
        definitions->writer, (OTF2_LocationGroupRef)rank, define_string(definitions, name),
        OTF2_LOCATION_GROUP_TYPE_PROCESS, define_host(definitions, host),
        OTF2_UNDEFINED_LOCATION_GROUP));
}

static struct typed_value value_of_field(struct written_definitions *definitions,
                                         const struct stored_field *field, const void *object)
{
    return field->is_text
               ? define_text_value(definitions, (const char *)object + field->offset)
               : (struct typed_value){OTF2_TYPE_INT64, {.int64 = stored_field_get(field, object)}};
}

static void write_property(const struct written_rank *rank, const char *name,
                           struct typed_value value)
{
    struct written_definitions *definitions = &rank->archive->definitions;

    need_success(OTF2_GlobalDefWriter_WriteLocationGroupProperty(
        definitions->writer, (OTF2_LocationGroupRef)rank->process->rank,
        define_string(definitions, name), value.type, value.value));
}

static void write_details(const struct written_rank *rank, const char *prefix,
                          const details_buffer *details)
{
    char name[PROCESS_TEXT_SIZE];
    struct typed_value value;
    struct detail detail, last;

    for (size_t offset = 0; details_next(details_in(details), &offset, &detail);)
        if (details_find(details_in(details), detail.key, &last) && last.key == detail.key &&
            define_detail(&rank->archive->definitions, &detail, prefix, name, &value))
            write_property(rank, name, value);
}

static void write_process(const struct written_rank *rank)
{
    struct written_definitions *definitions = &rank->archive->definitions;
    const struct process *process = rank->process;
    struct label label = label_stored_in(process);
    char label_text[LABEL_TEXT_SIZE];

    label_format(&label, &rank->archive->largest_label, label_text);
    write_location_group(rank->archive, process->rank, label_text, process->host, process->name);
    for (const struct stored_field *field = stored_process_fields; field->property; field++)
        write_property(rank, field->property, value_of_field(definitions, field, process));
    write_details(rank, FACT_PROPERTY, &process->facts);
    write_details(rank, METADATA_PROPERTY, &process->metadata);
    for (size_t i = 0; i < process->subprocesses.count; i++) {
        const struct subprocess *child = &process->subprocesses.items[i];
        char name[PROCESS_TEXT_SIZE], text[4 * PROCESS_TEXT_SIZE];

        snprintf(name, sizeof name, CHILD_PROPERTY "%zu", i + 1);
        snprintf(text, sizeof text, "%" PRId64 "\n%.250s\n%.250s\n%.250s", child->system_id,
                 child->name, child->labels, child->pid_text);
        write_property(rank, name, define_text_value(definitions, text));
    }
}

static void close_thread(struct written_rank *rank, size_t index)
{
    struct written_archive *archive = rank->archive;
    struct written_thread *written = &rank->threads[index];
    const struct thread *thread = &rank->process->threads.items[index];
    OTF2_LocationRef location = location_of(rank->process, index);
    bool is_on_gpu = thread->role == TRACK_ROLE_GPU_STREAM || thread->role == TRACK_ROLE_NCCL;

    finish_thread(rank, written);
    archive->end_ns = MAX(archive->end_ns, written->time_ns);
    close_location(archive, location, written->writer, *thread->name ? thread->name : "thread",
                   is_on_gpu                          ? OTF2_LOCATION_TYPE_ACCELERATOR_STREAM
                   : thread->role == TRACK_ROLE_USAGE ? OTF2_LOCATION_TYPE_METRIC
                                                      : OTF2_LOCATION_TYPE_CPU_THREAD);
    for (const struct stored_field *field = stored_thread_fields; field->property; field++) {
        struct typed_value value = value_of_field(&archive->definitions, field, thread);

        need_success(OTF2_GlobalDefWriter_WriteLocationProperty(
            archive->definitions.writer, location,
            define_string(&archive->definitions, field->property), value.type, value.value));
    }
    ARRAY_FREE(written->open);
    ARRAY_FREE(written->held);
}

static void write_events(struct written_rank *rank, struct reader *reader)
{
    struct event events[BATCH];

    for (size_t count; (count = reader->read(reader, events, BATCH));) {
        for (const struct event *event = events; event < events + count; event++) {
            struct written_thread *thread = &rank->threads[event->thread];

            if (UNLIKELY(!thread->writer))
                thread->writer =
                    open_location(rank->archive, location_of(rank->process, event->thread));
            write_event(rank, event);
        }
    }
    need_memory(!reader->out_of_memory);
    if (reader->process.damaged_blocks)
        give_up("a temporary file could not be read back");
}

static void free_rank(struct written_rank *rank)
{
    OTF2_AttributeList_Delete(rank->attributes);
    map_free(&rank->site_counts);
    for (size_t i = 0; i < COUNT_OF(rank->lists); i++)
        ARRAY_FREE(rank->lists[i]);
    map_free(&rank->request_slots);
    ARRAY_FREE(rank->requests);
    ARRAY_FREE(rank->free_slots);
    free(rank->threads);
    free(rank->sites);
}

void rank_write(struct written_archive *archive, struct reader *reader)
{
    const struct process *process = &reader->process;
    size_t first = main_thread_of(process);
    struct written_rank rank = {
        archive, process, .threads = need_bytes(process->threads.count * sizeof *rank.threads),
        .sites = need_bytes((process->sites.count + 1) * sizeof *rank.sites),
        .attributes = OTF2_AttributeList_New()};

    need_memory(rank.attributes);
    /* The world comes first, since it is the parent of the others. */
    for (size_t i = 0; i < process->comms.count; i++)
        if (process->comms.items[i].id == COMM_ID_WORLD)
            comms_add(&archive->comms, process, &process->comms.items[i]);
    write_process(&rank);
    write_events(&rank, reader);
    if (process->threads.count)
        close_thread(&rank, first);
    else
        close_location(archive, (uint32_t)process->rank, NULL, "", OTF2_LOCATION_TYPE_CPU_THREAD);
    for (size_t i = 0; i < process->threads.count; i++)
        if (i != first)
            close_thread(&rank, i);
    archive->end_ns = MAX(archive->end_ns, (uint64_t)MAX(process->end_ns, 0));
    free_rank(&rank);
}

void rank_write_missing(struct written_archive *archive, int32_t rank)
{
    write_location_group(archive, rank, "", "", "(missing)");
    close_location(archive, (uint32_t)rank, NULL, "", OTF2_LOCATION_TYPE_CPU_THREAD);
}
