/* The critical path goes back from the end of the run. At the end of each wait it changes to the
 * timeline that was awaited, so it holds no waiting. */
#ifndef RANKWEAVE_ANALYSIS_WAITS_CRITICAL_PATH_H
#define RANKWEAVE_ANALYSIS_WAITS_CRITICAL_PATH_H

#include "analysis/timelines/timelines.h"

/* All members call it, once the waits are found. Each adds the time that its own timelines spend on
 * the path to two arrays, by its own regions and ranks. False if any member has failed. */
MUST_CHECK bool critical_path_find(struct timelines *timelines, int64_t *by_region_ns,
                                   int64_t *by_rank_ns);

#endif
