#include "base/array.h"

#include "base/compiler.h"

#include <string.h>

bool array_grow(void *items_address, size_t *capacity, size_t total, size_t item_size)
{
    size_t grown = MAX(total, MAX(*capacity * 2, (size_t)4)), bytes;
    void *items;

    if (__builtin_mul_overflow(grown, item_size, &bytes))
        return false;
    memcpy(&items, items_address, sizeof items);
    items = realloc(items, bytes);
    if (!items)
        return false;
    memcpy(items_address, &items, sizeof items);
    *capacity = grown;
    return true;
}

bool array_extend(void *items_address, size_t *count, size_t *capacity, size_t total,
                  size_t item_size)
{
    char *items;

    if (total > *capacity && !array_grow(items_address, capacity, total, item_size))
        return false;
    memcpy(&items, items_address, sizeof items);
    memset(items + *count * item_size, 0, (total - *count) * item_size);
    *count = total;
    return true;
}
