/* Growable arrays. A zeroed one is empty. */
#ifndef RANKWEAVE_BASE_ARRAY_H
#define RANKWEAVE_BASE_ARRAY_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define ARRAY(type)      \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* Makes room for `total` items. False, with the array unchanged, when memory runs out. */
#define ARRAY_RESERVE(array, total) \
    ((total) <= (array).capacity || \
     array_grow(&(array).items, &(array).capacity, (total), sizeof *(array).items))

#define ARRAY_PUSH(array, ...)                  \
    (ARRAY_RESERVE(array, (array).count + 1) && \
     ((array).items[(array).count++] = (__VA_ARGS__), true))

/* Lengthens the array to at least `total` items; the new ones are zeroed. */
#define ARRAY_EXTEND(array, total)                                                               \
    ((total) <= (array).count || array_extend(&(array).items, &(array).count, &(array).capacity, \
                                              (total), sizeof *(array).items))

#define ARRAY_FREE(array) \
    (free((array).items), (array).items = NULL, (array).count = (array).capacity = 0)

MUST_CHECK bool array_grow(void *items_address, size_t *capacity, size_t total, size_t item_size);
MUST_CHECK bool array_extend(void *items_address, size_t *count, size_t *capacity, size_t total,
                             size_t item_size);

#endif
