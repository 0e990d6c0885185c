/* Finds the regions in which a rank works more than the others of its replica. */
#ifndef RANKWEAVE_ANALYSIS_COMPARISON_REGION_EXCESSES_H
#define RANKWEAVE_ANALYSIS_COMPARISON_REGION_EXCESSES_H

#include "analysis/comparison/stretches.h"

/* All members call it. It fills in the `region_excesses` of the ranks whose lead is at least
 * `least_lead_ns`, and empties those of the others. False if any member has failed. */
MUST_CHECK bool region_excesses_find(struct stretches *stretches, int64_t least_lead_ns);

#endif
