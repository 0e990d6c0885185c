/* 64-bit hashes that are the same on every host. */
#ifndef RANKWEAVE_BASE_HASH_H
#define RANKWEAVE_BASE_HASH_H

#include <stdint.h>

/* Folds one more value into a hash. The order of values matters. */
static inline uint64_t hash_add(uint64_t hash, uint64_t value)
{
    hash = (hash ^ (hash >> 29) ^ value) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    hash = (hash ^ (hash >> 32)) * UINT64_C(0xd6e8feb86659fd93);
    return hash ^ (hash >> 32);
}

static inline uint64_t hash_add_text(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = hash_add(hash, (unsigned char)*text);
    return hash_add(hash, 0);
}

#endif
