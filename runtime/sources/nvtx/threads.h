/* Each thread's stacks of ranges, one for each domain, and its name. */
#ifndef RANKWEAVE_SOURCES_NVTX_THREADS_H
#define RANKWEAVE_SOURCES_NVTX_THREADS_H

#include "sources/nvtx/domains.h"

enum {
    RANGE_DEPTH_LIMIT = 1024
};

struct range_stack {
    uint32_t depth;
    uint32_t generation;                          /* of the session in which `is_recorded` holds */
    uint64_t is_recorded[RANGE_DEPTH_LIMIT / 64]; /* by depth */
    bool is_named;                                /* `track` is up to date */
    char track[THREAD_NAME_SIZE];
};

/* NULL when memory runs out. */
struct range_stack *thread_stack(const struct domain *domain);
/* Call when none of its ranges is recorded. It also takes on a name that another thread has given
 * this one. */
void thread_name_track(struct range_stack *stack, const struct domain *domain);

void thread_set_name(uint32_t system_id, const char *name);

#endif
