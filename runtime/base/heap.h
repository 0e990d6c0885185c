/* A binary heap in an ARRAY(). Its top, items[0], is an item that no other precedes. All is
 * inlined, so the comparison costs no call. */
#ifndef RANKWEAVE_BASE_HEAP_H
#define RANKWEAVE_BASE_HEAP_H

#include "base/array.h"
#include "base/compiler.h"

#include <string.h>

/* Gets the addresses of two items. False if they are equal. */
typedef bool heap_order(const void *item, const void *other);

/* Adds a copy of `*item`. False, with the heap unchanged, when memory runs out. */
#define HEAP_PUSH(heap, item, precedes)                                                           \
    (ARRAY_RESERVE(heap, (heap).count + 1) &&                                                     \
     (heap_sift_up((heap).items, (heap).count++, sizeof *(heap).items, 1 ? (item) : (heap).items, \
                   precedes),                                                                     \
      true))

/* Removes the top, which must exist. */
#define HEAP_POP(heap, precedes)                                             \
    do {                                                                     \
        if (--(heap).count)                                                  \
            heap_sift_down((heap).items, (heap).count, sizeof *(heap).items, \
                           &(heap).items[(heap).count], precedes);           \
    } while (0)

/* Restores the order after the top was changed in place. A top that stays is not copied. */
#define HEAP_FIX_TOP(heap, precedes)                                                              \
    do {                                                                                          \
        if (heap_child_before((heap).items, (heap).count, sizeof *(heap).items, 0, (heap).items,  \
                              precedes)) {                                                        \
            __typeof__(*(heap).items) old_top = *(heap).items;                                    \
            heap_sift_down((heap).items, (heap).count, sizeof *(heap).items, &old_top, precedes); \
        }                                                                                         \
    } while (0)

/* The rest serves the macros. */

ALWAYS_INLINE void heap_sift_up(void *items, size_t hole, size_t size, const void *item,
                                heap_order *precedes)
{
    char *bytes = items;

    for (; hole && precedes(item, bytes + (hole - 1) / 2 * size); hole = (hole - 1) / 2)
        memcpy(bytes + hole * size, bytes + (hole - 1) / 2 * size, size);
    memcpy(bytes + hole * size, item, size);
}

/* The index of the earlier child of `parent` if that child precedes `item`, or else 0. */
ALWAYS_INLINE size_t heap_child_before(const void *items, size_t count, size_t size, size_t parent,
                                       const void *item, heap_order *precedes)
{
    const char *bytes = items;
    size_t child = 2 * parent + 1;

    if (child >= count)
        return 0;
    child += child + 1 < count && precedes(bytes + (child + 1) * size, bytes + child * size);
    return precedes(bytes + child * size, item) ? child : 0;
}

/* Puts `item`, which lies outside the heap, in the place of the top. */
ALWAYS_INLINE void heap_sift_down(void *items, size_t count, size_t size, const void *item,
                                  heap_order *precedes)
{
    char *bytes = items;
    size_t hole = 0;

    for (size_t child; (child = heap_child_before(items, count, size, hole, item, precedes));
         hole = child)
        memcpy(bytes + hole * size, bytes + child * size, size);
    memcpy(bytes + hole * size, item, size);
}

#endif
