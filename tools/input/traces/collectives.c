#include "input/traces/collectives.h"

#include "base/binary_search.h"
#include "base/hash.h"
#include "trace/model/names.h"

#include <string.h>

static int compare_starts(const void *left, const void *right)
{
    const struct collective *a = left, *b = right;

    return COMPARE(a->start_ns, b->start_ns);
}

static int compare_series(const void *left, const void *right)
{
    const struct collective *a = left, *b = right;

    return COMPARE((int64_t)a->series, (int64_t)b->series) ?: compare_starts(a, b);
}

static void keep_earliest(struct collectives *collectives)
{
    qsort(collectives->kept.items, collectives->kept.count, sizeof(struct collective),
          compare_starts);
    collectives->kept.count = MIN(collectives->kept.count, COLLECTIVES_KEPT);
}

static bool take_step(struct collectives *collectives, const struct import_event *event)
{
    int64_t number = profiler_step_number(event->name);

    return number == UNKNOWN || collectives->steps.count == STEPS_KEPT ||
           meaning_by_convention(event->name, event->category).kind != KIND_PROFILER_STEP ||
           ARRAY_PUSH(collectives->steps, (struct step_start){number, event->time_ns});
}

static uint64_t channel_hash(bool is_send, int32_t peer)
{
    return hash_add(hash_add(1, is_send), (uint32_t)peer);
}

uint64_t series_at_peer(const struct collective *kernel, int32_t own_rank)
{
    return kernel->peer == UNKNOWN ? kernel->series
                                   : kernel->series ^ channel_hash(kernel->is_send, kernel->peer) ^
                                         channel_hash(!kernel->is_send, own_rank);
}

static bool take_kernel(struct collectives *collectives, const struct import_event *event)
{
    if (strncmp(event->name, "nccl", strlen("nccl")) != 0 && !strstr(event->name, "_reduce"))
        return true;
    struct operation_facts facts = operation_of_kernel(event->name, event->details);

    if (facts.kind == OPERATION_UNKNOWN || facts.kind == OPERATION_ROOTED)
        return true;
    if (collectives->kept.count == 2 * (size_t)COLLECTIVES_KEPT)
        keep_earliest(collectives);
    struct collective kernel = {facts.series,
                                event->time_ns,
                                event->time_ns + event->duration_ns,
                                facts.sequence,
                                (uint32_t)event->tid.number,
                                UNKNOWN,
                                facts.has_named_group,
                                operation_is_message(facts.kind),
                                facts.kind == OPERATION_SEND};

    if (kernel.is_message)
        kernel.sequence = UNKNOWN; /* its two ends count differently */
    if (kernel.is_message && facts.kind != OPERATION_MESSAGES && facts.peer != UNKNOWN) {
        kernel.peer = facts.peer;
        kernel.series ^= channel_hash(kernel.is_send, kernel.peer);
    }
    return ARRAY_PUSH(collectives->kept, kernel);
}

bool collectives_take(struct collectives *collectives, const struct import_event *event)
{
    if (event->phase != 'X' || !event->category || !event->name || !event->time_ns ||
        event->duration_ns < 0 || event->duration_ns > (INT64_C(1) << 50))
        return true;
    if (UNLIKELY(*event->name == 'P') && !take_step(collectives, event))
        return false;
    return (*event->category | 0x20) != 'k' || strcasecmp(event->category, "kernel") != 0 ||
           take_kernel(collectives, event);
}

/* The numbers of streams differ between ranks, but not the order in which they are first used. */
static void split_by_streams(struct collective *first, struct collective *end)
{
    uint32_t streams[STREAMS_TOLD_APART];
    size_t count = 0;

    for (struct collective *each = first; each < end; each++) {
        size_t lane = 0;

        while (lane < count && streams[lane] != each->stream)
            lane++;
        if (lane == count && count < STREAMS_TOLD_APART)
            streams[count++] = each->stream;
        each->series = hash_add(each->series, lane);
    }
}

void collectives_finish(struct collectives *collectives)
{
    struct collective *all = collectives->kept.items;

    if (!collectives->kept.count)
        return;
    keep_earliest(collectives);
    qsort(all, collectives->kept.count, sizeof *all, compare_series);
    for (struct collective *first = all, *end = all; first < all + collectives->kept.count;
         first = end) {
        while (end < all + collectives->kept.count && end->series == first->series)
            end++;
        if (!first->has_named_group && !first->is_message)
            split_by_streams(first, end);
    }
    qsort(all, collectives->kept.count, sizeof *all, compare_series);
}

static bool is_of_lower_series(const void *all, size_t index, int64_t series)
{
    return (int64_t)((const struct collective *)all)[index].series < series;
}

static bool is_of_no_higher_series(const void *all, size_t index, int64_t series)
{
    return (int64_t)((const struct collective *)all)[index].series <= series;
}

struct series_run collectives_of_series(const struct collectives *collectives, uint64_t series)
{
    const struct collective *all = collectives->kept.items;
    size_t first =
        lower_bound(all, 0, collectives->kept.count, (int64_t)series, is_of_lower_series);
    size_t end =
        lower_bound(all, first, collectives->kept.count, (int64_t)series, is_of_no_higher_series);

    return (struct series_run){first < end ? all + first : NULL, end - first};
}

void collectives_free(struct collectives *collectives)
{
    ARRAY_FREE(collectives->kept);
    ARRAY_FREE(collectives->steps);
}
