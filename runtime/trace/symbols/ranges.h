/* Finds which of many ranges of addresses holds one. */
#ifndef RANKWEAVE_TRACE_SYMBOLS_RANGES_H
#define RANKWEAVE_TRACE_SYMBOLS_RANGES_H

#include "base/array.h"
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

/* NULL if the last one to start by this address does not hold it. */
static inline const struct range *ranges_find(const range_list *ranges, uint64_t address)
{
    size_t low = 0, high = ranges->count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (ranges->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < ranges->items[low - 1].end ? &ranges->items[low - 1] : NULL;
}

#endif
