/* Resolves dependencies: finds the timeline that each one waits for, and when that arrived. */
#ifndef RANKWEAVE_ANALYSIS_WAITS_ARRIVALS_H
#define RANKWEAVE_ANALYSIS_WAITS_ARRIVALS_H

#include "analysis/timelines/timelines.h"

/* All members call it. It also adds a dependency for each send that waited for its receiver. False
 * if any member has failed. */
MUST_CHECK bool arrivals_resolve(struct timelines *timelines);

#endif
