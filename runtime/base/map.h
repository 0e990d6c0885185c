/* A hash map from 64-bit keys to 64-bit values. A zeroed one is empty. */
#ifndef RANKWEAVE_BASE_MAP_H
#define RANKWEAVE_BASE_MAP_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key;
    uint64_t value;
    bool used;
};

struct map {
    struct map_entry *entries;
    size_t count;
    size_t capacity;
};

/* These three serve the two after them. */

ALWAYS_INLINE size_t map_home_of(const struct map *map, uint64_t key)
{
    return (size_t)((key * UINT64_C(0x9e3779b97f4a7c15)) >> 32) & (map->capacity - 1);
}

/* The key's entry, or the free one where it belongs. */
ALWAYS_INLINE struct map_entry *map_probe(const struct map *map, uint64_t key)
{
    size_t at = map_home_of(map, key);

    while (map->entries[at].used && map->entries[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

MUST_CHECK uint64_t *map_add(struct map *map, uint64_t key);

/* The pointers that these return are valid until the next insertion or removal. */
static inline uint64_t *map_find(const struct map *map, uint64_t key)
{
    struct map_entry *entry = map->count ? map_probe(map, key) : NULL;

    return entry && entry->used ? &entry->value : NULL;
}

/* Adds the key with value 0 if it is absent. NULL when memory runs out. */
MUST_CHECK static inline uint64_t *map_insert(struct map *map, uint64_t key)
{
    return map_find(map, key) ?: map_add(map, key);
}

/* Call this before copying another map in: keys that come in its order would pile up. */
MUST_CHECK bool map_reserve(struct map *map, size_t count);

void map_remove(struct map *map, uint64_t key);
void map_free(struct map *map);

#endif
