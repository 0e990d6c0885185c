/* Finds for whom each call waited, and how long. docs/report.md defines the states. */
#ifndef RANKWEAVE_ANALYSIS_WAITS_H
#define RANKWEAVE_ANALYSIS_WAITS_H

#include "analysis/timelines.h"

/* Leaves each lane with at most one wait for a segment. One of no length stays only if it marks a
 * collective that synchronised the lane with others. False when memory runs out. */
bool waits_find(struct timelines *timelines);

/* Its first step. It resolves the collectives in place, which may put them out of order. */
bool collective_waits_find(struct timelines *timelines);

/* A trace does not say which wait completes which request. But a call that waits for requests, and
 * is under way when the partner of an open request arrives, can hardly be far wrong. */
static inline bool can_await_requests(enum call_kind kind)
{
    return kind == CALL_WAIT || kind == CALL_POLL;
}

#endif
