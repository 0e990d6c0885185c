#include "base/map.h"

#include <stdlib.h>

static bool grow(struct map *map)
{
    struct map grown = {.count = map->count, .capacity = map->capacity ? map->capacity * 2 : 16};

    grown.entries = calloc(grown.capacity, sizeof *grown.entries);
    if (!grown.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].used)
            *map_probe(&grown, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = grown;
    return true;
}

bool map_reserve(struct map *map, size_t count)
{
    while (count * 2 > map->capacity)
        if (!grow(map))
            return false;
    return true;
}

uint64_t *map_add(struct map *map, uint64_t key)
{
    if (map->count * 2 >= map->capacity && !grow(map))
        return NULL;
    struct map_entry *entry = map_probe(map, key);
    if (!entry->used) {
        *entry = (struct map_entry){.key = key, .used = true};
        map->count++;
    }
    return &entry->value;
}

void map_remove(struct map *map, uint64_t key)
{
    if (!map->count)
        return;
    size_t mask = map->capacity - 1, hole = (size_t)(map_probe(map, key) - map->entries);
    if (!map->entries[hole].used)
        return;

    /* Closing the hole, rather than marking it, keeps lookups short after many removals. */
    for (size_t at = (hole + 1) & mask; map->entries[at].used; at = (at + 1) & mask) {
        size_t home = map_home_of(map, map->entries[at].key);
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole].used = false;
    map->count--;
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}
