/* Says in plain words what holds a run up most. docs/verdict.md has the rules. */
#ifndef RANKWEAVE_ANALYSIS_VERDICT_H
#define RANKWEAVE_ANALYSIS_VERDICT_H

#include "analysis/analysis.h"

#include <jansson.h>

/* An object with the report's "verdict" and "findings", or NULL when memory runs out. */
MUST_CHECK json_t *verdict_of(const struct analysis *analysis);

#endif
