/* The messages that one rank has received, by sender and by size. */
#ifndef RANKWEAVE_ANALYSIS_TRAFFIC_H
#define RANKWEAVE_ANALYSIS_TRAFFIC_H

#include "base/array.h"
#include "base/map.h"

#include <jansson.h>

struct volume {
    int64_t key; /* the sender, or the power of two at which the size's class starts, or 0 */
    uint64_t messages, bytes;
};

struct volumes {
    ARRAY(struct volume) all;
    struct map places;
};

/* A zeroed one is empty. */
struct traffic {
    struct volumes by_sender, by_size;
};

/* These two are false when memory runs out. `bytes` may be negative, for unknown. */
bool traffic_add(struct traffic *traffic, int32_t sender, int64_t bytes);
bool traffic_add_sizes(struct traffic *total, const struct traffic *rank);
/* These two append to a list, and return it or NULL. Nothing can be added after them. */
json_t *traffic_list_senders(json_t *list, struct traffic *traffic, int32_t receiver);
json_t *traffic_list_sizes(json_t *list, struct traffic *traffic);
void traffic_free(struct traffic *traffic);

#endif
