/* A run's CPU time by sampled function. */
#ifndef RANKWEAVE_COMPARE_SAMPLED_FUNCTIONS_H
#define RANKWEAVE_COMPARE_SAMPLED_FUNCTIONS_H

#include "analysis/timelines/run.h"
#include "query/filter.h"

#include <jansson.h>

/* The `functions` of a summary, without the samples in communication, where waiting ranks spin.
 * It is null if no selected rank was sampled, and NULL when memory runs out. */
MUST_CHECK json_t *sampled_functions_of(const struct run *run, const struct filter *filter);

#endif
