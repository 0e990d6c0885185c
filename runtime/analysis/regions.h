/* The names of what ranks do, shared by all: spans, MPI functions, and the stretches between two
 * calls that no span covers. */
#ifndef RANKWEAVE_ANALYSIS_REGIONS_H
#define RANKWEAVE_ANALYSIS_REGIONS_H

#include "base/map.h"
#include "trace/model/model.h"

#include <pthread.h>

enum call_kind {
    CALL_NONE, /* the region is computation */
    CALL_OTHER,
    CALL_INIT,
    CALL_FINALIZE,
    CALL_BLOCKING_MESSAGE,
    CALL_POST_RECEIVE,
    CALL_START,
    CALL_WAIT,
    CALL_PROBE,
    CALL_POLL,
    CALL_BARRIER, /* this and the rest are collectives */
    CALL_ALL_TO_ALL,
    CALL_ONE_TO_ALL,
    CALL_ALL_TO_ONE,
    CALL_SCAN
};

struct region {
    char *name;
    enum call_kind kind;
    bool is_nonblocking;
    bool sizes_differ; /* so a member that sends nothing may still receive */
};

/* Starts zeroed. */
struct regions {
    pthread_mutex_t mutex;
    struct map by_name;
    ARRAY(struct region) all;
};

#define NO_REGION UINT32_MAX

/* Any thread may call these three. They return NO_REGION when memory runs out. `region`, unless
 * NULL, gets a copy. */
uint32_t regions_add(struct regions *regions, const char *name, bool is_call,
                     struct region *region);
/* Either call may be NULL, for the start and the end of the recording. */
uint32_t regions_add_gap_at(struct regions *regions, const struct site *before,
                            const struct site *after);
/* The same for calls that are known only as regions, or NO_REGION. */
uint32_t regions_add_gap(struct regions *regions, uint32_t call_before, uint32_t call_after);
void regions_free(struct regions *regions);

#endif
