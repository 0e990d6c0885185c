#include "analysis/waits/last_arrivals.h"

#include "base/binary_search.h"

static bool is_later(struct point point, struct point other)
{
    return point.time_ns > other.time_ns ||
           (point.time_ns == other.time_ns && point.timeline < other.timeline);
}

bool last_arrivals_add(struct last_arrivals *arrivals, const struct announcement *announcement)
{
    struct collective_key key = announcement->key;
    struct point point = announcement->point;

    if (key.is_scan)
        return ARRAY_PUSH(arrivals->scans, (struct scan_arrival){key, point, NO_POINT});
    uint64_t *end = map_insert(&arrivals->block_ends, key.hash);

    if (!end)
        return false;
    if (!*end) {
        if (!ARRAY_RESERVE(arrivals->records, arrivals->records.count + COLLECTIVES_PER_BLOCK))
            return false;
        for (int i = 0; i < COLLECTIVES_PER_BLOCK; i++)
            arrivals->records.items[arrivals->records.count++] =
                (struct collective_record){{.point = NO_POINT}, INT64_MAX, INT64_MIN};
        *end = arrivals->records.count;
    }
    struct collective_record *record =
        &arrivals->records.items[*end - COLLECTIVES_PER_BLOCK + key.index];

    if (announcement->is_awaited && is_later(point, record->last.point))
        record->last.point = point;
    if (announcement->is_awaited)
        record->last.count++;
    if (announcement->is_long)
        record->first_long_ns = MIN(record->first_long_ns, point.time_ns);
    record->last_call_ns = MAX(record->last_call_ns, point.time_ns);
    record->last.needs_signals = record->first_long_ns < record->last_call_ns - LONG_CALL_NS / 2;
    return true;
}

static int compare_keys(const void *left, const void *right)
{
    const struct collective_key *a = left, *b = right;

    return COMPARE(a->hash, b->hash) ?: COMPARE(a->index, b->index);
}

void last_arrivals_close(struct last_arrivals *arrivals)
{
    struct scan_arrival *scans = arrivals->scans.items;

    if (scans)
        qsort(scans, arrivals->scans.count, sizeof *scans, compare_keys);
    for (size_t i = 1; scans && i < arrivals->scans.count; i++) {
        const struct scan_arrival *before = &scans[i - 1];
        struct point own = scans[i].point;

        if (before->key.hash != scans[i].key.hash)
            continue;
        scans[i].point = is_later(own, before->point) ? own : before->point;
        scans[i].runner_up = is_later(own, before->point)       ? before->point
                             : is_later(own, before->runner_up) ? own
                                                                : before->runner_up;
    }
}

struct scan_query {
    const struct scan_arrival *scans;
    struct collective_key key;
};

static bool is_up_to_key(const void *items, size_t index, int64_t unused)
{
    const struct scan_query *query = items;

    (void)unused;
    return compare_keys(&query->scans[index].key, &query->key) <= 0;
}

const struct scan_arrival *last_arrivals_find_scan(const struct last_arrivals *arrivals,
                                                   struct collective_key key)
{
    const struct scan_arrival *scans = arrivals->scans.items;
    size_t end =
        lower_bound(&(struct scan_query){scans, key}, 0, arrivals->scans.count, 0, is_up_to_key);

    return end && scans[end - 1].key.hash == key.hash ? &scans[end - 1] : NULL;
}

struct last_arrival last_arrivals_find(const struct last_arrivals *arrivals,
                                       struct collective_key key)
{
    const uint64_t *end = map_find(&arrivals->block_ends, key.hash);

    return end && *end ? arrivals->records.items[*end - COLLECTIVES_PER_BLOCK + key.index].last
                       : (struct last_arrival){.point = NO_POINT};
}

void last_arrivals_free(struct last_arrivals *arrivals)
{
    map_free(&arrivals->block_ends);
    ARRAY_FREE(arrivals->records);
    ARRAY_FREE(arrivals->scans);
}
