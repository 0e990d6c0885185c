/* Counts messages and their bytes, by peer and by size. */
#ifndef RANKWEAVE_ANALYSIS_MPI_TRAFFIC_H
#define RANKWEAVE_ANALYSIS_MPI_TRAFFIC_H

#include "base/array.h"
#include "base/compiler.h"
#include "base/map.h"

struct volume {
    int64_t key; /* the peer, or the power of two at which the size's class starts, or 0 */
    uint64_t messages, bytes;
};

/* A zeroed one is empty. */
struct volumes {
    ARRAY(struct volume) all;
    struct map places;
    size_t recent; /* the index of the last one added to, which saves most look-ups */
};

/* These two are false when memory runs out. `bytes` may be negative, for unknown. */
MUST_CHECK bool volumes_add(struct volumes *volumes, struct volume volume);
MUST_CHECK bool traffic_add(struct volumes *by_peer, struct volumes *by_size, int32_t peer,
                            int64_t bytes);
void volumes_free(struct volumes *volumes);

#endif
