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

/* The pointers that these return are valid until the next insertion or removal. */
uint64_t *map_find(const struct map *map, uint64_t key);

/* Adds the key with value 0 if it is absent. NULL when memory runs out. */
MUST_CHECK uint64_t *map_insert(struct map *map, uint64_t key);

/* Call this before copying another map in: keys that come in its order would pile up. */
MUST_CHECK bool map_reserve(struct map *map, size_t count);

void map_remove(struct map *map, uint64_t key);
void map_free(struct map *map);

#endif
