/* 64-bit hashes that are the same on every host. */
#ifndef RANKWEAVE_BASE_HASH_H
#define RANKWEAVE_BASE_HASH_H

#include <stdint.h>
#include <string.h>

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

/* Takes eight bytes at a time, so it is the one for long texts, such as the names of kernels. */
static inline uint64_t hash_add_bytes(uint64_t hash, const void *start, size_t size)
{
    const unsigned char *bytes = start;
    uint64_t word;

    for (hash = hash_add(hash, size); size >= sizeof word; size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = hash_add(hash, word);
        bytes += sizeof word;
    }
    for (word = 0; size; size--)
        word = word << 8 | *bytes++;
    return hash_add(hash, word);
}

#endif
