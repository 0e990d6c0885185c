/* Random numbers for unit tests, the same on every machine. */
#ifndef RANKWEAVE_TESTS_SEEDED_H
#define RANKWEAVE_TESTS_SEEDED_H

#include <stdint.h>

static uint64_t random_state;

static inline void random_seed(uint64_t seed)
{
    random_state = seed;
}

static inline int64_t random_below(int64_t limit)
{
    random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int64_t)(random_state >> 24) % limit;
}

#endif
