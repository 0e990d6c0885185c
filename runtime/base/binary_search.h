/* Binary search. It is always inlined, so the test that is passed to it costs no call. */
#ifndef RANKWEAVE_BASE_BINARY_SEARCH_H
#define RANKWEAVE_BASE_BINARY_SEARCH_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Must hold for the items up to some index, and for none after it. `items` is only passed on, so
 * it may point to whatever the test needs. */
typedef bool is_before_key(const void *items, size_t index, int64_t key);

/* The first index in [low, high) whose item is not before `key`, or `high` if all are. */
ALWAYS_INLINE size_t lower_bound(const void *items, size_t low, size_t high, int64_t key,
                                 is_before_key *is_before)
{
    while (low < high) {
        size_t middle = (low + high) / 2;

        if (is_before(items, middle, key))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* As lower_bound() on [0, count), but quicker if the answer is near `hint`, at most `count`. */
ALWAYS_INLINE size_t gallop(const void *items, size_t count, size_t hint, int64_t key,
                            is_before_key *is_before)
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
    return lower_bound(items, low, high, key, is_before);
}

#endif
