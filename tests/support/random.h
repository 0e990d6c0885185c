/* A seeded generator, so that property tests repeat. */
#ifndef RANKWEAVE_TESTS_RANDOM_H
#define RANKWEAVE_TESTS_RANDOM_H

#include "base/hash.h"

static inline uint64_t random_next(uint64_t *state)
{
    return hash_add(0, ++*state);
}

static inline uint64_t random_below(uint64_t *state, uint64_t limit)
{
    return random_next(state) % limit;
}

#endif
