#include "query/topics.h"

#include <string.h>

static const struct topic *const lists[] = {
    run_topics,   zone_topics,       site_topics,   io_topics,   openmp_topics, gpu_topics,
    point_topics, collective_topics, memory_topics, lock_topics, sample_topics, scheduling_topics};

const struct topic *topic_at(size_t index)
{
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const struct topic *topic = lists[i]; topic->name; topic++)
            if (!index--)
                return topic;
    return NULL;
}

const struct topic *topic_named(const char *name)
{
    const struct topic *topic;

    for (size_t i = 0; (topic = topic_at(i)) && strcmp(topic->name, name) != 0; i++)
        continue;
    return topic;
}
