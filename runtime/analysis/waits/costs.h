/* The waiting that each region of each rank has caused. */
#ifndef RANKWEAVE_ANALYSIS_WAITS_COSTS_H
#define RANKWEAVE_ANALYSIS_WAITS_COSTS_H

#include "analysis/timelines/blame.h"
#include "analysis/timelines/regions.h"

/* Costs are whole numbers of a small unit. A sum of doubles would depend on the order of its terms,
 * which differs with the number of members. */
typedef int64_t cost_units;

struct cost {
    int32_t rank;
    uint32_t region; /* its shared number */
    cost_units caused;
    /* Parts of that: what came through other ranks, and what fell on ranks with the same work. */
    cost_units knock_on, same_work;
};

struct costs {
    double units_per_ns;
    ARRAY(struct cost) all;
    struct map numbers; /* from 1 */
};

/* Empty costs, in the smallest unit in which all of the run's waiting can be counted. */
struct costs costs_for(int64_t waiting_ns);

/* Valid until the next call. NULL when memory runs out. */
MUST_CHECK struct cost *costs_find_or_add(struct costs *costs, int32_t rank, uint32_t region);
/* All members call it. Member 0 gets the causes in `blame`, named from `shared`. */
MUST_CHECK bool costs_gather(const struct costs *costs, struct mail *mail,
                             const struct regions *shared, struct blame *blame);
void costs_free(struct costs *costs);

#endif
