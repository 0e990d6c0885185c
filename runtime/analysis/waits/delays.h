/* The delay tracer: follows each wait upstream to the work that caused it. */
#ifndef RANKWEAVE_ANALYSIS_WAITS_DELAYS_H
#define RANKWEAVE_ANALYSIS_WAITS_DELAYS_H

#include "analysis/timelines/timelines.h"
#include "analysis/waits/costs.h"

/* All members call it, once the waits are found and the regions shared. Each gets the costs of its
 * own waits. False if any member has failed. */
MUST_CHECK bool delays_trace(struct timelines *timelines, struct costs *costs);

#endif
