#include "spool/reader/own_events.h"

#include "base/binary_search.h"
#include "base/compiler.h"
#include "spool/format/record_format.h"

#include <string.h>

#define TIME_LIMIT_NS (INT64_C(1) << 57)

static int64_t bounded(double number)
{
    return (int64_t)MAX(MIN(number, 0x1p59), -0x1p59);
}

bool own_events_add_steady_time(struct own_events *own, const void *payload)
{
    struct steady_time_block block;
    size_t count = own->steady_times.count;
    struct steady_time_block last =
        count ? own->steady_times.items[count - 1] : (struct steady_time_block){0, -1, 0};

    memcpy(&block, payload, sizeof block);
    if (block.steady_ns > TIME_LIMIT_NS || block.wall_ns < 0 || block.ticks > INT64_MAX ||
        block.ticks <= last.ticks || block.steady_ns <= last.steady_ns)
        return true;
    return ARRAY_PUSH(own->steady_times, block);
}

bool own_events_add_mark(struct own_events *own, const char *payload, size_t size,
                         uint64_t thread_limit)
{
    struct drained_block block;
    size_t count = (size - sizeof block) / sizeof(uint64_t);

    memcpy(&block, payload, sizeof block);
    if (block.thread == DRAINED_ADDED_EVENTS)
        own->added_drained = block.ticks;
    if (block.thread > thread_limit)
        return true;
    if (!ARRAY_EXTEND(own->marks, block.thread + 1))
        return false;
    struct drain_mark *mark = &own->marks.items[block.thread];
    if (!ARRAY_RESERVE(mark->open_ticks, count + 1))
        return false;
    mark->ticks = block.ticks;
    mark->open_ticks.count = count;
    memcpy(mark->open_ticks.items, payload + sizeof block, count * sizeof(uint64_t));
    return true;
}

void own_events_free(struct own_events *own)
{
    for (size_t i = 0; i < own->marks.count; i++)
        ARRAY_FREE(own->marks.items[i].open_ticks);
    ARRAY_FREE(own->marks);
    ARRAY_FREE(own->steady_times);
    ARRAY_FREE(own->added_offsets);
}

int64_t own_events_steady_of_given(const struct own_events *own, int64_t given_ns)
{
    const struct steady_time_block *first = own->steady_times.items;

    if (is_unix_time(given_ns) && first)
        given_ns =
            MAX(MIN(given_ns - first->wall_ns, TIME_LIMIT_NS), -TIME_LIMIT_NS) + first->steady_ns;
    return MAX(MIN(given_ns, TIME_LIMIT_NS), -TIME_LIMIT_NS);
}

static bool is_at_or_before_ticks(const void *readings, size_t index, int64_t ticks)
{
    return (int64_t)((const struct steady_time_block *)readings)[index].ticks <= ticks;
}

static bool is_at_or_before_steady(const void *readings, size_t index, int64_t steady_ns)
{
    return ((const struct steady_time_block *)readings)[index].steady_ns <= steady_ns;
}

/* The last reading at or before the value, or else the first. Sets the rate that holds there. */
static struct steady_time_block reading_for(const struct own_events *own, bool is_ticks,
                                            int64_t value, double *ns_per_tick)
{
    const struct steady_time_block *all = own->steady_times.items;
    size_t low = lower_bound(all, 0, own->steady_times.count, value,
                             is_ticks ? is_at_or_before_ticks : is_at_or_before_steady);

    if (low && low < own->steady_times.count)
        *ns_per_tick = (double)(all[low].steady_ns - all[low - 1].steady_ns) /
                       (double)(all[low].ticks - all[low - 1].ticks);
    return all ? all[low ? low - 1 : 0] : (struct steady_time_block){0};
}

uint64_t own_events_ticks_of_steady(const struct own_events *own, double ns_per_tick,
                                    int64_t steady_ns)
{
    struct steady_time_block reading = reading_for(own, false, steady_ns, &ns_per_tick);

    return reading.ticks + (uint64_t)bounded((double)(steady_ns - reading.steady_ns) / ns_per_tick);
}

int64_t own_events_steady_of_ticks(const struct own_events *own, double ns_per_tick, uint64_t ticks)
{
    struct steady_time_block reading = reading_for(own, true, (int64_t)ticks, &ns_per_tick);

    return reading.steady_ns + bounded((double)(int64_t)(ticks - reading.ticks) * ns_per_tick);
}
