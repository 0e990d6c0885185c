#include "input/spool_sync.h"

#include "trace/clocks/sync_points.h"

/* A spool has them in ticks, since its calibration is only final now. */
static struct sync_source source_of(struct process *process, const struct process *leader)
{
    for (size_t i = 0; i < process->sync_points.count; i++) {
        struct sync_point_block *at = &process->sync_points.items[i].at;

        at->time_ns = process_local_ns(leader, (uint64_t)at->time_ns);
        at->issued_ns =
            at->issued_ns < 0 ? NO_SYNC_TIME : at->time_ns - MIN(at->issued_ns, INT64_MAX / 4);
    }
    return (struct sync_source){(size_t)leader->clock_owner, process->sync_points.items,
                                process->sync_points.count};
}

static bool give_markers(struct inputs *set, const struct synced_clock *clocks)
{
    for (size_t i = 0; i < set->ranks.count; i++) {
        struct process *process = &set->ranks.items[i].reader->process;
        const struct synced_clock *clock = &clocks[process->clock_owner];

        for (size_t at = 0; at < clock->markers.count; at++)
            if (!ARRAY_PUSH(process->markers, clock->markers.items[at]))
                return false;
    }
    return true;
}

bool align_spools_by_sync_points(struct inputs *set, const child_list *children)
{
    for (size_t i = 0; i < set->ranks.count; i++)
        if (set->ranks.items[i].reader->process.markers.count)
            return true;
    size_t count = 0, clock_count = (size_t)set->world_size;
    struct sync_source *sources = calloc(set->ranks.count + children->count + 1, sizeof *sources);
    struct synced_clock *clocks = calloc(clock_count, sizeof *clocks);
    bool aligned = sources && clocks;

    for (size_t i = 0; aligned && i < set->ranks.count; i++) {
        struct process *process = &set->ranks.items[i].reader->process;

        sources[count++] = source_of(process, process);
        clocks[process->clock_owner].is_reference |= process->rank == set->reference_rank;
    }
    for (size_t i = 0; aligned && i < children->count; i++)
        sources[count++] = source_of(&children->items[i].input.reader->process,
                                     &children->items[i].leader->process);
    aligned = aligned && sync_points_relate(sources, count, clocks, clock_count) &&
              give_markers(set, clocks);
    for (size_t i = 0; clocks && i < clock_count; i++)
        ARRAY_FREE(clocks[i].markers);
    free(clocks);
    free(sources);
    return aligned;
}
