/* The tree of the page's flame graph: of the samples, or else of the time in calls. */
#ifndef RANKWEAVE_REPORT_FLAME_H
#define RANKWEAVE_REPORT_FLAME_H

#include "analysis/analysis.h"

#include <jansson.h>

/* Has its `source`, which is "samples", "stacks" or "spans", and `frames`. Each of those is [the
 * index of its caller, its name, its time], and the first stands for all. null if there is no time
 * to show, and NULL when memory runs out. */
json_t *flame_of(const struct run *run, const struct analysis *analysis);

#endif
