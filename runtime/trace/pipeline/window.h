/* All ranks move through the run together, a stretch of time at a time. Each holds a bounded
 * window of its events, so memory does not depend on the length of the run. */
#ifndef RANKWEAVE_TRACE_PIPELINE_WINDOW_H
#define RANKWEAVE_TRACE_PIPELINE_WINDOW_H

#include "trace/model/model.h"

struct job;

#define NO_TIME INT64_MIN

struct timing {
    int64_t aligned_ns;
    /* For a receive, when its message was sent. For a send, the time that its receiver knows. */
    int64_t partner_ns;
};

/* Indexes:  first <= due <= active <= count,  and  first <= fresh <= active. */
struct window {
    ARRAY(struct event) events;
    ARRAY(struct timing) timings;
    size_t first;
    size_t due;              /* events before this are finished with in this round */
    size_t active;           /* events before this may be causes of those that are due */
    size_t fresh;            /* events from this on are active for the first time */
    uint64_t dropped_before; /* added to an index, gives a position that never changes */
    size_t detail_bytes;     /* of the events from `first` on, which own their details */
    int64_t latest_ns;
    bool exhausted;
};

/* Drops what was due, reads on, and agrees with the team on how far this round reaches. False
 * when no rank has anything left, or after a failure. */
bool windows_advance(struct job *job, int64_t *horizon_ns);

void window_free(struct window *window);

static inline bool window_is_finished(const struct window *window)
{
    return window->exhausted && window->first == window->events.count;
}

#endif
