/* Finds out what the kernel and the processor let us measure, and words what they do not. */
#ifndef RANKWEAVE_SOURCES_SAMPLE_PLAN_H
#define RANKWEAVE_SOURCES_SAMPLE_PLAN_H

#include "cpython/interpreter.h"
#include "modules/sample_module.h"
#include "sources/sample/stream.h"

enum {
    GROUP_LIMIT = 1 + COUNTER_PAGE_FAULTS / 2,
    LARGEST_STACK_COPY_SIZE = 63 << 10 /* the kernel's records are shorter than 64 kB */
};

struct plan {
    struct sample_request request;
    bool has_events, unwinds;
    struct perf_event_attr leader; /* of the first group, which has the stacks and the switches */
    /* Counters that do not fit into the first group have timers of their own. The kernel lets those
     * groups take turns, and the first one runs all the time. */
    struct perf_event_attr timer;
    unsigned groups[GROUP_LIMIT];
    size_t group_count;
    /* Without a layout, no Python frames are read. */
    struct cpython python;
    uint64_t evaluator, evaluator_size; /* the location of its evaluation loop */
    size_t lockable_bytes, expected_threads;
    char missing[1536];
};

void plan_make(struct plan *plan, const struct sample_request *request);
/* Adds to what is missing, unless that is said already, and reports it. */
void plan_lacks(struct plan *plan, const char *what, const char *why);
/* The same for a failure to open events. */
void plan_lacks_events(struct plan *plan, const char *what, int error);

size_t plan_least_buffer_size(void);
/* For a further thread's first group, when `thread_count` have theirs. */
size_t plan_buffer_size(const struct plan *plan, size_t thread_count);
/* How much of the stack each sample gets, for a thread whose walks have needed `reach` bytes. */
uint32_t plan_copy_size(size_t buffer_size, uint64_t reach);
struct perf_event_attr plan_leader_for(const struct plan *plan, size_t buffer_size, uint64_t reach);

#endif
