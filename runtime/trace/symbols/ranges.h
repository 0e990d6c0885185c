/* Finds which of many ranges of addresses holds one. */
#ifndef RANKWEAVE_TRACE_SYMBOLS_RANGES_H
#define RANKWEAVE_TRACE_SYMBOLS_RANGES_H

#include "base/array.h"
#include "base/binary_search.h"
#include "base/compiler.h"

#include <stdint.h>

struct range {
    uint64_t start, end;
    uint64_t value; /* of those that start together, the highest holds */
};

typedef ARRAY(struct range) range_list;

static inline int compare_ranges_of_code(const void *left, const void *right)
{
    const struct range *a = left, *b = right;

    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->value, b->value);
}

static inline void ranges_sort(range_list *ranges)
{
    if (ranges->count)
        qsort(ranges->items, ranges->count, sizeof *ranges->items, compare_ranges_of_code);
}

static inline bool range_starts_by(const void *ranges, size_t index, int64_t address)
{
    return ((const struct range *)ranges)[index].start <= (uint64_t)address;
}

/* NULL if the last one to start by this address does not hold it. */
static inline const struct range *ranges_find(const range_list *ranges, uint64_t address)
{
    size_t started =
        lower_bound(ranges->items, 0, ranges->count, (int64_t)address, range_starts_by);

    return started && address < ranges->items[started - 1].end ? &ranges->items[started - 1] : NULL;
}

#endif
