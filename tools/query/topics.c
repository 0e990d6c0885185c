#include "query/topics.h"

#include <string.h>

static const struct topic *const lists[] = {run_topics, zone_topics, point_topics, memory_topics,
                                            lock_topics};

const struct topic *topic_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const struct topic *topic = lists[i]; topic->name; topic++)
            if (strcmp(topic->name, name) == 0)
                return topic;
    return NULL;
}

void topics_print(FILE *stream)
{
    fputs("Topics:\n", stream);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const struct topic *topic = lists[i]; topic->name; topic++)
            fprintf(stream, "  %-19s %s\n", topic->name, topic->purpose);
}
