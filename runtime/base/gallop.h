/* A search that is quick when the answer lies near the previous one. */
#ifndef RANKWEAVE_BASE_GALLOP_H
#define RANKWEAVE_BASE_GALLOP_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How many of the sorted items are before `key`. `hint` is a guess, of at most `count`. */
ALWAYS_INLINE size_t gallop(const void *items, size_t count, size_t hint, int64_t key,
                            bool (*is_before)(const void *items, size_t index, int64_t key))
{
    size_t low = hint, high = hint;

    for (size_t step = 1; low && !is_before(items, low - 1, key); step *= 2) {
        high = low - 1;
        low -= MIN(step, low);
    }
    for (size_t step = 1; high < count && is_before(items, high, key); step *= 2) {
        low = high + 1;
        high = MIN(high + step, count);
    }
    while (low < high) {
        size_t middle = (low + high) / 2;

        if (is_before(items, middle, key))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#endif
