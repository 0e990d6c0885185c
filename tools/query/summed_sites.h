/* Gives a topic the sums of a rank whose trace has only the end of its run. */
#ifndef RANKWEAVE_QUERY_SUMMED_SITES_H
#define RANKWEAVE_QUERY_SUMMED_SITES_H

#include "query/answer.h"

/* Sums know neither times, nor threads, nor parents. */
bool sums_can_answer(const struct answer *answer, const struct run_rank *rank,
                     const struct filter *filter);
/* For the rank that is about to be walked. */
void summed_sites_add(struct answer *answer);
void summed_sites_free(struct summed_sites *summed);

/* Whether the topic has had sums that include this item. */
static inline bool is_summed(const struct answer *answer, const struct item *item)
{
    return UNLIKELY(answer->summed.of_rank.count) &&
           map_find(&answer->summed.of_rank, item->site->source_hash);
}

#endif
