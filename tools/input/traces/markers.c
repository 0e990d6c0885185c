#include "input/traces/markers.h"

#include "trace/clocks/sync_points.h"

#include <string.h>

enum {
    BATCH = 256
};

static bool is_sync_site(const struct process *process, size_t site)
{
    return site < process->sites.count &&
           !strcmp(site_category(&process->sites.items[site]), "clock_sync");
}

static bool has_sync_site(const struct process *process)
{
    for (size_t i = 0; i < process->sites.count; i++)
        if (is_sync_site(process, i))
            return true;
    return false;
}

static bool note_point(struct process *process, const struct event *event)
{
    if (event->kind != EVENT_INSTANT || !is_sync_site(process, event->site) ||
        llabs(event->time_ns / 2) > NO_BOUND_NS / 2)
        return true;
    const char *name = site_name(&process->sites.items[event->site]);

    return import_note_sync_point(process, !strcmp(name, "clock_snapshot"), event->time_ns,
                                  event_details(event));
}

/* A native trace has its points only as events. */
static bool gather_points(struct reader *reader)
{
    struct process *process = &reader->process;
    struct event events[BATCH];
    bool gathered = true;

    if (process->sync_points.count || !has_sync_site(process))
        return true;
    for (size_t count; gathered && (count = reader->read(reader, events, BATCH));)
        for (size_t i = 0; gathered && i < count; i++)
            gathered = note_point(process, &events[i]);
    reader->rewind(reader);
    return gathered && !reader->out_of_memory;
}

static void shift_points(struct process *process, int64_t shift_ns)
{
    for (size_t i = 0; i < process->sync_points.count; i++) {
        struct sync_point_block *at = &process->sync_points.items[i].at;

        at->time_ns += shift_ns;
        if (at->issued_ns != NO_SYNC_TIME)
            at->issued_ns = (int64_t)((uint64_t)at->issued_ns + (uint64_t)shift_ns);
    }
}

typedef ARRAY(struct sync_source) source_list;

static bool list_sources(struct trace_set *set, source_list *sources)
{
    for (size_t clock = 0; clock < set->files.count; clock++) {
        struct trace_file *file = set->files.items[clock];

        for (size_t i = 0; i < file->readers.count; i++) {
            struct process *process = &file->readers.items[i]->process;

            if (trace_file_stores_model(file) && !gather_points(file->readers.items[i]))
                return false;
            shift_points(process, file->shift_ns);
            if (process->sync_points.count &&
                !ARRAY_PUSH(*sources, (struct sync_source){clock, process->sync_points.items,
                                                           process->sync_points.count}))
                return false;
        }
    }
    return true;
}

static bool adopt(struct trace_file *file, const struct synced_clock *clock, bool is_tied)
{
    struct clock_evidence evidence = {.measured = clock->markers.items,
                                      .measured_count = clock->markers.count,
                                      .first_event_ns = file->first_ns + file->shift_ns,
                                      .last_event_ns = file->last_ns + file->shift_ns};

    if (clock->is_reference || !clock->markers.count)
        return true;
    if (!clock_model_fit(&file->clock, &evidence))
        return false;
    file->method = ALIGNED_BY_MARKERS;
    file->evidence = clock->markers.count;
    file->residual_ns = MAX(file->clock.error_ns, 0);
    if (!is_tied)
        file->clock.error_ns = UNKNOWN;
    return true;
}

bool align_by_markers(struct trace_set *set)
{
    struct synced_clock *clocks = calloc(set->files.count, sizeof *clocks);
    source_list sources = {0};
    bool aligned = clocks && list_sources(set, &sources);

    if (aligned && sources.count) {
        /* If the reference has no points, the first file that has some stands in for it. */
        bool is_tied = set->files.items[sources.items[0].clock]->method == ALIGNED_AS_REFERENCE;

        for (size_t i = 0; i < set->files.count; i++)
            clocks[i].is_reference =
                i == sources.items[0].clock || set->files.items[i]->method == ALIGNED_AS_REFERENCE;
        aligned = sync_points_relate(sources.items, sources.count, clocks, set->files.count);
        for (size_t i = 0; i < set->files.count; i++) {
            aligned = aligned && adopt(set->files.items[i], &clocks[i], is_tied);
            ARRAY_FREE(clocks[i].markers);
        }
    }
    ARRAY_FREE(sources);
    free(clocks);
    return aligned;
}
