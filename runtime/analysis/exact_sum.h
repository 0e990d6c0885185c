/* A sum of fractional times that does not depend on the order of its terms, as one of doubles does.
 * That order differs with the number of members, and the answer must not. */
#ifndef RANKWEAVE_ANALYSIS_EXACT_SUM_H
#define RANKWEAVE_ANALYSIS_EXACT_SUM_H

#include "base/compiler.h"

#include <stdint.h>

enum {
    EXACT_FRACTION_BITS = 28
};

/* A zeroed one is 0. */
struct exact_sum {
    uint64_t whole_ns, fractions;
};

/* The term is not negative. */
static inline void exact_sum_add(struct exact_sum *sum, double term_ns)
{
    term_ns = MIN(term_ns, 0x1p62);
    int64_t whole_ns = (int64_t)term_ns;

    sum->whole_ns += (uint64_t)whole_ns;
    sum->fractions +=
        (uint64_t)(int64_t)((term_ns - (double)whole_ns) * (1 << EXACT_FRACTION_BITS));
}

static inline void exact_sum_merge(struct exact_sum *sum, struct exact_sum more)
{
    sum->whole_ns += more.whole_ns;
    sum->fractions += more.fractions;
}

static inline double exact_sum_value(struct exact_sum sum)
{
    return (double)sum.whole_ns + (double)sum.fractions / (1 << EXACT_FRACTION_BITS);
}

static inline int64_t exact_sum_rounded(struct exact_sum sum)
{
    uint64_t total_ns =
        sum.whole_ns + ((sum.fractions + (1 << (EXACT_FRACTION_BITS - 1))) >> EXACT_FRACTION_BITS);

    return (int64_t)MIN(total_ns, (uint64_t)INT64_MAX);
}

#endif
