/* What a spool holds about the program's own events, apart from their records: how to place the
 * times that it gave, the events that it added as JSON, and how far it has drained them. */
#ifndef RANKWEAVE_SPOOL_READER_OWN_EVENTS_H
#define RANKWEAVE_SPOOL_READER_OWN_EVENTS_H

#include "trace/model/model.h"

struct drain_mark {
    uint64_t ticks;
    ARRAY(uint64_t) open_ticks;
};

struct own_events {
    ARRAY(struct steady_time_block) steady_times;
    ARRAY(uint64_t) added_offsets; /* of the blocks */
    uint64_t added_drained;
    ARRAY(struct drain_mark) marks; /* by thread, as far as any has one */
};

/* For the blocks of these types. False when memory runs out. */
MUST_CHECK bool own_events_add_steady_time(struct own_events *own, const void *payload);
MUST_CHECK bool own_events_add_mark(struct own_events *own, const char *payload, size_t size,
                                    uint64_t thread_limit);
void own_events_free(struct own_events *own);

/* Whether the thread has a mark, and the time is not after it. */
static inline bool own_events_mark_covers(const struct own_events *own, uint32_t thread,
                                          uint64_t ticks)
{
    return thread < own->marks.count && ticks <= own->marks.items[thread].ticks;
}

/* Makes a time that the program gave one of CLOCK_MONOTONIC, within bounds. */
int64_t own_events_steady_of_given(const struct own_events *own, int64_t given_ns);
/* These keep the order of times. */
uint64_t own_events_ticks_of_steady(const struct own_events *own, double ns_per_tick,
                                    int64_t steady_ns);
int64_t own_events_steady_of_ticks(const struct own_events *own, double ns_per_tick,
                                   uint64_t ticks);

#endif
