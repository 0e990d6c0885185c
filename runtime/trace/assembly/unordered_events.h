/* Sorts the events that a program does not record in order of time: slices with given times, async
 * spans, and JSON that it adds. */
#ifndef RANKWEAVE_TRACE_ASSEMBLY_UNORDERED_EVENTS_H
#define RANKWEAVE_TRACE_ASSEMBLY_UNORDERED_EVENTS_H

#include "base/compiler.h"
#include "trace/import/import.h"

enum {
    /* Keeps any event, once encoded, within what ranks can send each other. */
    ADDED_EVENT_LIMIT = 32 << 10
};

/* Reads the spool through once, and rewinds it. */
MUST_CHECK struct reader *unordered_events_open(struct reader *spool, struct import_space *space,
                                                char error[ERROR_SIZE]);

/* Serves the public API, so it returns an errno value: 0 for a flawless JSON array of events, E2BIG
 * if one is too large, and else EINVAL. */
MUST_CHECK int added_events_check(const char *json, size_t size);

#endif
