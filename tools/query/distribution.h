/* Exact statistics of durations. Only distinct ones cost memory: n ns hold at most sqrt(2n). */
#ifndef RANKWEAVE_QUERY_DISTRIBUTION_H
#define RANKWEAVE_QUERY_DISTRIBUTION_H

#include "base/compiler.h"
#include "base/map.h"
#include "query/cell.h"

#define STATISTICS_COLUMNS "mean_ns min_ns max_ns stddev_ns p50_ns p90_ns p99_ns"

enum {
    STATISTIC_MAX = 2,
    STATISTIC_P50 = 4,
    STATISTICS_COUNT = 7,
    FIRST_DURATIONS = 4
};

/* A zeroed one is empty. */
struct distribution {
    /* A map has room for many, which a million names with a few durations each cannot afford. */
    int64_t first_ns[FIRST_DURATIONS];
    struct map counts; /* of the later ones, by duration */
    int64_t count, total_ns;
};

/* Sums stop at the ends of their range. */
static inline void add_to(int64_t *sum, int64_t amount)
{
    if (__builtin_add_overflow(*sum, amount, sum))
        *sum = amount < 0 ? INT64_MIN : INT64_MAX;
}

/* These are false when memory runs out. */
MUST_CHECK bool distribution_add(struct distribution *distribution, int64_t ns);
MUST_CHECK bool distribution_add_all(struct distribution *distribution,
                                     const struct distribution *more);
MUST_CHECK bool distribution_describe(const struct distribution *distribution,
                                      struct cell cells[STATISTICS_COUNT]);

void distribution_free(struct distribution *distribution);

#endif
