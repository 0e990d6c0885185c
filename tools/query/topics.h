/* What `rankweave query` can be asked. A new topic is an entry in one of these lists. */
#ifndef RANKWEAVE_QUERY_TOPICS_H
#define RANKWEAVE_QUERY_TOPICS_H

#include "query/answer.h"

#include <stdio.h>

/* Each ends with a zeroed entry. */
extern const struct topic run_topics[], zone_topics[], point_topics[], collective_topics[],
    gpu_topics[], memory_topics[], lock_topics[], sample_topics[], scheduling_topics[],
    site_topics[], io_topics[], openmp_topics[];

/* NULL if there is none. */
const struct topic *topic_named(const char *name);

/* NULL after the last. */
const struct topic *topic_at(size_t index);

#endif
