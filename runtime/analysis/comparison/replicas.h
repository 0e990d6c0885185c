/* Replicas are groups of ranks that communicate among themselves, and meet the others only to start
 * and to end. Their speeds say nothing about each other, so each is judged by itself. */
#ifndef RANKWEAVE_ANALYSIS_COMPARISON_REPLICAS_H
#define RANKWEAVE_ANALYSIS_COMPARISON_REPLICAS_H

#include "analysis/timelines/timelines.h"

/* Most runs are one replica. All members have the same. */
struct replicas {
    uint32_t count;
    uint32_t *of_rank; /* by world rank; NULL if there is one */
};

/* All members call it, once the waits are found. The caller frees `of_rank`. False if any member
 * has failed. */
MUST_CHECK bool replicas_find(struct replicas *replicas, const struct timelines *timelines);

static inline uint32_t replica_of(const struct replicas *replicas, int32_t rank)
{
    return replicas->of_rank ? replicas->of_rank[rank] : 0;
}

/* Whether a resolved dependency of this rank reaches beyond its replica. */
static inline bool replicas_are_crossed(const struct replicas *replicas,
                                        const struct timelines *timelines, int32_t rank,
                                        const struct dependency *dependency)
{
    return replicas->of_rank &&
           ((dependency->is_joint && timelines->series.items[dependency->series].has_all_ranks) ||
            replicas->of_rank[timelines_rank_of(timelines, dependency->cause)] !=
                replicas->of_rank[rank]);
}

#endif
