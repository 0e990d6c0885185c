/* Follows each wait upstream to the work that caused it. docs/report.md has the method. */
#ifndef RANKWEAVE_ANALYSIS_DELAYS_H
#define RANKWEAVE_ANALYSIS_DELAYS_H

#include "analysis/blame.h"
#include "analysis/timelines.h"

/* Adds the causes to `blame`. False when memory runs out. */
bool delays_trace(struct timelines *timelines, struct blame *blame);

#endif
