#include "trace/formats/otf2/writing/slice_writing.h"

#include "base/hash.h"
#include "trace/formats/otf2/writing/message_writing.h"

#include <string.h>

enum {
    /* A record must fit into a chunk, and libotf2 searches the list for each that is added. */
    ARGUMENT_LIMIT = 512
};

static const struct site *site_at(const struct written_rank *rank, uint32_t index)
{
    const struct process *process = rank->process;

    return index < process->sites.count && process->sites.items[index].name
               ? &process->sites.items[index]
               : NULL;
}

static const struct written_site *define_site(struct written_rank *rank, uint32_t index)
{
    struct written_definitions *definitions = &rank->archive->definitions;
    struct written_site *written = &rank->sites[index];
    const struct site *site = site_at(rank, index);

    if (written->is_defined)
        return written;
    written->is_defined = true;
    written->region = define_region(definitions, site);
    written->function = site && *site->function ? define_string(definitions, site->function)
                                                : OTF2_UNDEFINED_STRING;
    written->place = site && site->meaning.library && (*site->file || site->line)
                         ? define_source_place(definitions, site)
                         : OTF2_UNDEFINED_SOURCE_CODE_LOCATION;
    uint64_t *count = map_insert(
        &rank->site_counts,
        hash_add(hash_add(0, written->region), (uint64_t)written->function << 32 | written->place));

    need_memory(count);
    written->alike_before = (uint32_t)(*count)++;
    return written;
}

static void add_async_id(struct written_rank *rank, const struct event *event)
{
    if (rank->process->threads.items[event->thread].kind == TRACK_ASYNC && event->flow)
        add_extra_number(rank, EXTRA_ASYNC_ID, (int64_t)event->flow);
}

static void enter(struct written_rank *rank, struct written_thread *thread,
                  const struct event *event)
{
    uint32_t index = (uint32_t)MIN(event->site, rank->process->sites.count);
    const struct written_site *site = define_site(rank, index);

    if (site->function != OTF2_UNDEFINED_STRING)
        add_extra(rank, EXTRA_FUNCTION,
                  (struct typed_value){OTF2_TYPE_STRING, {.stringRef = site->function}});
    if (site->place != OTF2_UNDEFINED_SOURCE_CODE_LOCATION)
        add_attribute(rank,
                      define_attribute(&rank->archive->definitions, SOURCE_ATTRIBUTE,
                                       OTF2_TYPE_SOURCE_CODE_LOCATION),
                      (struct typed_value){OTF2_TYPE_SOURCE_CODE_LOCATION,
                                           {.sourceCodeLocationRef = site->place}});
    if (site->alike_before)
        add_extra_number(rank, EXTRA_CALL_SITE, site->alike_before);
    add_async_id(rank, event);
    need_memory(ARRAY_PUSH(thread->open, (struct written_slice){.site = index}));
    need_success(OTF2_EvtWriter_Enter(thread->writer, rank->attributes,
                                      thread_advance(thread, event->time_ns), site->region));
}

static void leave(struct written_rank *rank, struct written_thread *thread, int64_t time_ns)
{
    need_success(
        OTF2_EvtWriter_Leave(thread->writer, rank->attributes, thread_advance(thread, time_ns),
                             rank->sites[thread->open.items[--thread->open.count].site].region));
}

static void add_arguments(struct written_rank *rank, const struct event *event)
{
    struct written_definitions *definitions = &rank->archive->definitions;
    char name[PROCESS_TEXT_SIZE];
    struct typed_value value;
    struct detail detail;

    for (size_t offset = 0, count = 0;
         count < ARGUMENT_LIMIT && details_next(event_details(event), &offset, &detail); count++) {
        if (!strncmp(detail.key, OWN_PREFIX, strlen(OWN_PREFIX)) ||
            !define_detail(definitions, &detail, "", name, &value))
            continue;
        OTF2_AttributeRef attribute = define_attribute(definitions, name, value.type);

        if (OTF2_AttributeList_TestAttributeByID(rank->attributes, attribute))
            need_success(OTF2_AttributeList_RemoveAttribute(rank->attributes, attribute));
        add_attribute(rank, attribute, value);
    }
    if (event->flags & REMARK_FLAGS)
        add_extra_number(rank, EXTRA_FLAGS, event->flags & REMARK_FLAGS);
}

static void write_end(struct written_rank *rank, struct written_thread *thread,
                      const struct event *end)
{
    if (!thread->open.count)
        return;
    write_held_events(rank, thread, end);
    add_arguments(rank, end);
    if (end->flags & EVENT_FAILED)
        add_extra_number(rank, EXTRA_ERROR, end->error);
    leave(rank, thread, end->time_ns);
}

static void write_counter(struct written_rank *rank, struct written_thread *thread,
                          const struct event *counter)
{
    const char *series[UINT8_MAX];
    OTF2_Type types[UINT8_MAX];
    OTF2_MetricValue values[UINT8_MAX];
    struct detail detail;
    uint8_t count = 0;

    for (size_t offset = 0;
         count < UINT8_MAX && details_next(event_details(counter), &offset, &detail);) {
        if (detail.is_field || (detail.type != DETAIL_INTEGER && detail.type != DETAIL_REAL))
            continue;
        series[count] = detail.key;
        types[count] = detail.type == DETAIL_REAL ? OTF2_TYPE_DOUBLE : OTF2_TYPE_INT64;
        values[count++] = detail.type == DETAIL_REAL
                              ? (OTF2_MetricValue){.floating_point = detail.real}
                              : (OTF2_MetricValue){.signed_int = detail.integer};
    }
    if (count)
        need_success(
            OTF2_EvtWriter_Metric(thread->writer, NULL, thread_advance(thread, counter->time_ns),
                                  define_metric(&rank->archive->definitions,
                                                site_at(rank, counter->site), series, types, count),
                                  count, types, values));
}

void write_event(struct written_rank *rank, const struct event *event)
{
    struct written_thread *thread = &rank->threads[event->thread];

    if (!event_has_site(event)) {
        need_memory(event->flags & EVENT_HIDDEN || ARRAY_PUSH(thread->held, *event));
        return;
    }
    if (event->kind == EVENT_END) {
        write_end(rank, thread, event);
        return;
    }
    if (event->kind != EVENT_BEGIN && event->kind != EVENT_POLLS && event->kind != EVENT_INSTANT &&
        event->kind != EVENT_COUNTER)
        return;
    if (thread->held.count)
        write_held_events(rank, thread, NULL);
    if (event->kind == EVENT_COUNTER)
        write_counter(rank, thread, event);
    else
        enter(rank, thread, event);
    if (event->kind == EVENT_POLLS) {
        add_extra_number(rank, EXTRA_FAILED_POLLS, (int64_t)event->calls);
        add_extra_number(rank, EXTRA_OBSERVED_NS, event->observed_ns);
        add_arguments(rank, event);
        leave(rank, thread, event->time_ns + event->estimated_ns);
    } else if (event->kind == EVENT_INSTANT) {
        add_extra_number(rank, EXTRA_INSTANT, event->tag);
        add_arguments(rank, event);
        leave(rank, thread, event->time_ns);
    }
}

void finish_thread(struct written_rank *rank, struct written_thread *thread)
{
    write_held_events(rank, thread, NULL);
    while (thread->open.count) {
        add_extra_number(rank, EXTRA_FLAGS, EVENT_UNFINISHED);
        leave(rank, thread, rank->process->end_ns);
    }
}
