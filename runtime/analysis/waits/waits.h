/* Finds which dependencies made a timeline wait. */
#ifndef RANKWEAVE_ANALYSIS_WAITS_WAITS_H
#define RANKWEAVE_ANALYSIS_WAITS_WAITS_H

#include "analysis/timelines/timelines.h"

/* All members call it. Resolves the dependencies, crops the timelines to what is judged, and puts
 * the waits first, as `struct timeline` describes. Sets `waiting_ns` to the proven waiting of all
 * ranks. False if a member has failed. */
MUST_CHECK bool waits_find(struct timelines *timelines, struct period judged, int64_t *waiting_ns);

/* How many of the timeline's waits began before a time. `hint` is a guess at that. */
size_t waits_begun_before(struct timeline *timeline, int64_t time_ns, size_t hint);

/* Its name in the report. */
const char *wait_state_name(enum wait_state state);

#endif
