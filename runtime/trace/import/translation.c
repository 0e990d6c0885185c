#include "trace/import/translation.h"

enum {
    ALL_TAPE_BUFFERS = 1 << 16, /* in events, as are the next two */
    LEAST_TAPE_BUFFER = 16,
    LARGEST_TAPE_BUFFER = 2048
};

static bool start_tapes(struct import *import)
{
    size_t count = import->outputs.count;
    size_t buffered = MAX(MIN(ALL_TAPE_BUFFERS / count, LARGEST_TAPE_BUFFER), LEAST_TAPE_BUFFER);
    uint64_t *most_events = calloc(count, sizeof *most_events);
    bool started = most_events;

    for (size_t i = 0; started && i < import->catalog.pids.count; i++)
        most_events[import->catalog.pids.items[i].output] +=
            import->catalog.pids.items[i].most_events;
    for (size_t i = 0; started && i < count; i++)
        started = tape_writer_start(&import->outputs.items[i].events, import->space,
                                    most_events[i] * sizeof(struct event),
                                    buffered * sizeof(struct event));
    free(most_events);
    return started;
}

bool translation_start(struct translation *translation, struct import *import)
{
    *translation = (struct translation){
        .import = import,
        .cache.space = import->space,
        .sync_site = catalog_find_site(&import->catalog, "clock_sync", "clock_sync"),
        .snapshot_site = catalog_find_site(&import->catalog, "clock_snapshot", "clock_sync"),
    };
    return start_tapes(import) && (translation->nesting = nesting_new(import));
}

bool translation_finish(struct translation *translation)
{
    struct import *import = translation->import;

    if (!nesting_finish(translation->nesting))
        return false;
    for (size_t i = 0; i < import->outputs.count; i++)
        if (!tape_flush(&import->outputs.items[i].events))
            return false;
    return details_store_flush(&import->store);
}

void translation_free(struct translation *translation)
{
    nesting_free(translation->nesting);
    details_cache_free(&translation->cache);
}

struct event translation_event(const struct translation *translation, const struct record *record)
{
    static const enum event_kind kinds[] = {
        [RECORD_SLICE] = EVENT_END,       [RECORD_INSTANT] = EVENT_INSTANT,
        [RECORD_COUNTER] = EVENT_COUNTER, [RECORD_FLOW] = EVENT_FLOW,
        [RECORD_OTHER] = EVENT_OTHER,
    };
    const struct given_track *track = &translation->import->catalog.tracks.items[record->track];
    bool is_slice = record->kind == RECORD_SLICE;
    struct event event =
        event_at(is_slice ? record->end_ns : record->time_ns, 0, kinds[record->kind]);

    event.site = record->site;
    event.flags = record->is_unfinished ? EVENT_UNFINISHED : 0;
    if (!is_slice && record->kind != RECORD_COUNTER)
        event.tag = record->tag;
    if (record->kind == RECORD_FLOW || track->thread.kind == TRACK_ASYNC)
        event.flow = record->id;
    event_set_ticket(&event, record->ticket);
    return event;
}

static bool find_time(const struct details *details, const char *key, int64_t *time_ns)
{
    struct detail detail;

    if (!details_find(details, key, &detail) || detail.type != DETAIL_INTEGER ||
        detail.integer < -RECORD_TIME_LIMIT || detail.integer > RECORD_TIME_LIMIT)
        return false;
    *time_ns = detail.integer;
    return true;
}

bool import_note_sync_point(struct process *process, bool is_snapshot, int64_t time_ns,
                            const struct details *details)
{
    struct sync_point_block at = {time_ns, NO_SYNC_TIME, NO_SYNC_TIME};
    int64_t round_trip_ns;
    char digits[DIGITS_SIZE];
    const char *name = find_text(details, is_snapshot ? "clock" : "sync_id", digits);

    if (!name || (is_snapshot && !find_time(details, "time_ns", &at.reading_ns)))
        return true;
    if (!is_snapshot && find_time(details, "round_trip_ns", &round_trip_ns) && round_trip_ns >= 0)
        at.issued_ns = at.time_ns - round_trip_ns;
    return process_add_sync_point(process, at, name);
}

static bool note_sync_point(struct translation *translation, const struct record *record)
{
    const struct details *details = details_cache_get(&translation->cache, record->ticket);

    return details && import_note_sync_point(
                          &output_of(translation->import, record->track)->process,
                          record->site == translation->snapshot_site, record->time_ns, details);
}

bool translation_add(struct translation *translation, const struct record *record,
                     const struct event *event, uint32_t bound_site)
{
    if (event->kind == EVENT_END && record->tag) {
        struct event bound = event_at(record->time_ns, 0, EVENT_FLOW);

        bound.tag = record->tag;
        bound.flow = record->id;
        bound.site = bound_site;
        return nesting_add_slice(translation->nesting, record, event, &bound);
    }
    if (event->kind == EVENT_END)
        return nesting_add_slice(translation->nesting, record, event, NULL);
    if (event->kind == EVENT_INSTANT && record->ticket &&
        (record->site == translation->sync_site || record->site == translation->snapshot_site) &&
        !note_sync_point(translation, record))
        return false;
    return nesting_add_point(translation->nesting, record, event);
}
