#include "trace/assembly/unordered_events.h"

#include "base/hash.h"
#include "base/string_table.h"
#include "spool/reader/ranges.h"
#include "spool/reader/reader_state.h"
#include "trace/formats/json/json_reader.h"

#include <errno.h>
#include <stdio.h>

struct sorting {
    struct spool_reader *spool;
    struct import *import;
    struct string_table named_tracks;
    /* The async spans that are open, by a hash of site and id. The first map holds their number
     * times SITE_LIMIT plus the site, and the second the id. */
    struct map open_async, async_ids;
    details_buffer details;
};

static int64_t local_ns_of_given(const struct spool_reader *spool, int64_t given_ns)
{
    const struct process *process = &spool->reader.process;
    const struct own_events *own = &spool->file.own;

    return process_local_ns(
        process, own_events_ticks_of_steady(own, calibration_ns_per_tick(&process->calibration),
                                            own_events_steady_of_given(own, given_ns)));
}

static bool name_track_once(struct sorting *sorting, const struct import_event *slice)
{
    struct string_entry *track = string_table_add(&sorting->named_tracks, 0, slice->tid.text);
    details_buffer arguments = {0};

    if (!track || track->value++)
        return track;
    bool named =
        details_add_string(&arguments, "name", slice->tid.text) &&
        details_add(&arguments, &(struct detail){"track", DETAIL_BOOL, .integer = 1}) &&
        import_add(sorting->import,
                   &(struct import_event){'M', .name = "thread_name", .pid = slice->pid,
                                          .tid = slice->tid, .details = details_in(&arguments)});
    ARRAY_FREE(arguments);
    return named;
}

static int64_t local_ns_of_unordered(const struct spool_reader *spool, const struct event *event,
                                     uint64_t time)
{
    return event->tag == 'X' ? local_ns_of_given(spool, (int64_t)time)
                             : process_local_ns(&spool->reader.process, time);
}

/* A slice, or the end of an arrow. */
static bool add_to_track(struct sorting *sorting, const struct event *event,
                         struct import_event *slice)
{
    slice->tid.text = unordered_track(event, &sorting->details);
    slice->details = details_in(&sorting->details);
    slice->time_ns = local_ns_of_unordered(sorting->spool, event, (uint64_t)event->bytes);
    slice->has_id = slice->binds_to_enclosing = event->tag == FLOW_END;
    if (!slice->has_id) {
        slice->phase = 'X';
        slice->duration_ns =
            MAX(local_ns_of_unordered(sorting->spool, event, event->flow) - slice->time_ns, 0);
    }
    return slice->tid.text && name_track_once(sorting, slice) && import_add(sorting->import, slice);
}

static struct import_event imported_from(const struct sorting *sorting, const struct event *event)
{
    const struct process *process = &sorting->spool->reader.process;
    const struct site *site =
        event->site < process->sites.count ? &process->sites.items[event->site] : NULL;

    return (struct import_event){.phase = (char)event->tag,
                                 .has_id = event->tag != 'X',
                                 .id_is_local = true,
                                 .name = site_name(site),
                                 .category = site_category(site),
                                 .pid.number = process->system_id,
                                 .tid.number = process->system_id,
                                 .id.number = (int64_t)event->flow,
                                 .time_ns = event->time_ns,
                                 .details = event_details(event)};
}

/* An end with no begin is ignored, as it is for other spans. */
static bool add_unordered(struct sorting *sorting, const struct event *event)
{
    struct import_event imported = imported_from(sorting, event);
    uint64_t key = hash_add(hash_add(0, event->site), event->flow), *open, *id;

    if (event->tag != 'b' && event->tag != 'e')
        return add_to_track(sorting, event, &imported);
    if (event->tag == 'b') {
        if (!(open = map_insert(&sorting->open_async, key)) ||
            !(id = map_insert(&sorting->async_ids, key)))
            return false;
        *open = (*open | event->site) + SITE_LIMIT;
        *id = event->flow;
    } else if (!(open = map_find(&sorting->open_async, key))) {
        return true;
    } else if ((*open -= SITE_LIMIT) < SITE_LIMIT) {
        map_remove(&sorting->open_async, key);
        map_remove(&sorting->async_ids, key);
    }
    return import_add(sorting->import, &imported);
}

/* If the spool filled up, a span that was open then is not known to have lasted any longer. */
static uint64_t last_recorded_ticks(const struct process *process)
{
    return process->stop_ticks ? process->stop_ticks : process->last_ticks;
}

static bool end_open_async_spans(struct sorting *sorting)
{
    const struct process *process = &sorting->spool->reader.process;
    struct event end =
        event_at(process_local_ns(process, last_recorded_ticks(process)), 0, EVENT_UNORDERED);

    sorting->details.count = 0;
    bool added =
        details_add(&sorting->details, &(struct detail){"unfinished", DETAIL_BOOL, .integer = 1});
    end.tag = 'e';
    event_set_details(&end, details_in(&sorting->details));
    for (size_t i = 0; added && i < sorting->open_async.capacity; i++) {
        const struct map_entry *open = &sorting->open_async.entries[i];

        for (uint64_t left = open->used ? open->value / SITE_LIMIT : 0; added && left; left--) {
            end.site = open->value % SITE_LIMIT;
            end.flow = *map_find(&sorting->async_ids, open->key);
            struct import_event imported = imported_from(sorting, &end);
            added = import_add(sorting->import, &imported);
        }
    }
    return added;
}

static bool add_unordered_events(struct sorting *sorting)
{
    struct reader *reader = &sorting->spool->reader;
    struct event events[64];
    bool added = true;

    sorting->spool->reads_unordered_events = true;
    for (size_t count; added && (count = reader->read(reader, events, COUNT_OF(events)));)
        for (size_t i = 0; added && i < count; i++)
            added = events[i].kind != EVENT_UNORDERED || add_unordered(sorting, &events[i]);
    while (added &&
           ranges_abandon(&sorting->spool->notes, last_recorded_ticks(&reader->process), events))
        added = add_unordered(sorting, events);
    sorting->spool->reads_unordered_events = false;
    reader->rewind(reader);
    return added && !reader->out_of_memory && end_open_async_spans(sorting);
}

static bool add_from_json(void *context, struct import_event *event)
{
    struct sorting *sorting = context;
    int64_t given_ns = event->time_ns;

    event->time_ns = local_ns_of_given(sorting->spool, given_ns);
    if (event->phase == 'X' && event->duration_ns > 0)
        event->duration_ns =
            local_ns_of_given(sorting->spool, given_ns + event->duration_ns) - event->time_ns;
    return import_add(sorting->import, event);
}

static bool add_json_events(struct sorting *sorting)
{
    struct spool_file *file = &sorting->spool->file;
    struct json_findings findings;
    bool added = true;

    for (size_t i = file->own.added_drained, size; added && i < file->own.added_offsets.count;
         i++) {
        char *text = spool_file_read_added(file, i, &size);

        added = !text ||
                json_read_text(text, size, &(struct json_handler){sorting, .event = add_from_json},
                               &findings) <= JSON_NO_TRACE;
        free(text);
    }
    return added;
}

struct reader *unordered_events_open(struct reader *spool, struct import_space *space,
                                     char error[ERROR_SIZE])
{
    struct sorting sorting = {.spool = (struct spool_reader *)spool,
                              .import = import_new_in(space)};
    reader_list sorted = {0};
    bool added = sorting.import && add_unordered_events(&sorting) && add_json_events(&sorting);
    bool finished = sorting.import && import_finish(sorting.import, &sorted, error);
    struct reader *reader = finished ? sorted.items[0] : NULL;

    if (reader && !added) {
        snprintf(error, ERROR_SIZE, OUT_OF_MEMORY);
        reader->close(reader);
        reader = NULL;
    }
    string_table_free(&sorting.named_tracks);
    map_free(&sorting.open_async);
    map_free(&sorting.async_ids);
    ARRAY_FREE(sorting.details);
    ARRAY_FREE(sorted);
    return reader;
}

static bool is_small(void *unused, struct import_event *event)
{
    const char *texts[] = {event->name, event->category, event->pid.text, event->tid.text,
                           event->id.text};
    size_t size = event->details ? event->details->size : 0;

    (void)unused;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        size += texts[i] ? strlen(texts[i]) : 0;
    return size <= ADDED_EVENT_LIMIT;
}

int added_events_check(const char *json, size_t size)
{
    struct json_findings findings;
    size_t end = size;

    while (end && strchr(" \t\r\n", json[end - 1]))
        end--;
    if (json[strspn(json, " \t\r\n")] != '[' || json[end - 1] != ']')
        return EINVAL;
    switch (json_read_text(json, size, &(struct json_handler){.event = is_small}, &findings)) {
    case JSON_READ:
        return json_is_flawless(&findings) ? 0 : EINVAL;
    case JSON_STOPPED:
        return E2BIG;
    case JSON_FAILED:
        return errno;
    default:
        return EINVAL;
    }
}
