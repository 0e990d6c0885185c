/* Adds a spool's events to its sums. All times are in ticks. */
#ifndef RANKWEAVE_SPOOL_READER_SUMMING_H
#define RANKWEAVE_SPOOL_READER_SUMMING_H

#include "trace/model/reader.h"

struct summed_slice {
    int64_t begin, in_children;
    uint32_t site;
    bool is_call;
};

typedef ARRAY(struct summed_slice) slice_stack;

struct last_collective {
    uint32_t site; /* 0 if there is none */
    uint64_t ordinal;
};

typedef ARRAY(struct last_collective) last_collective_list; /* by communicator */

/* A zeroed one is at the start of a run. */
struct summing {
    struct sums sums;
    ARRAY(slice_stack) open; /* by thread */
    last_collective_list collectives;
    int64_t open_calls, in_calls_since; /* threads that are in calls at once count once */
    bool has_ended;
};

/* False when memory runs out. */
MUST_CHECK bool summing_take(struct summing *summing, const struct process *process,
                             const struct event *events, size_t count);
void summing_free(struct summing *summing);

#endif
