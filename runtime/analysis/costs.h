/* The waiting that each region of each rank has caused. */
#ifndef RANKWEAVE_ANALYSIS_COSTS_H
#define RANKWEAVE_ANALYSIS_COSTS_H

#include "analysis/blame.h"
#include "analysis/exact_sum.h"
#include "analysis/regions.h"

struct cost {
    int32_t rank;
    uint32_t region; /* its shared number */
    struct exact_sum caused;
    /* Parts of that: what came through other ranks, and what fell on ranks with the same work. */
    struct exact_sum knock_on, same_work;
};

/* A zeroed one is empty. */
struct costs {
    ARRAY(struct cost) all;
    struct map numbers; /* from 1 */
};

/* Valid until the next call. NULL when memory runs out. */
MUST_CHECK struct cost *costs_find_or_add(struct costs *costs, int32_t rank, uint32_t region);
/* All members call it. Member 0 gets the causes in `blame`, named from `shared`. */
MUST_CHECK bool costs_gather(const struct costs *costs, struct mail *mail,
                             const struct regions *shared, struct blame *blame);
void costs_free(struct costs *costs);

#endif
