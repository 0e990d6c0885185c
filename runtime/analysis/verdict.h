/* Says in plain words what holds a run up. docs/report.md has the rules. */
#ifndef RANKWEAVE_ANALYSIS_VERDICT_H
#define RANKWEAVE_ANALYSIS_VERDICT_H

#include "analysis/blame.h"

#include <jansson.h>

/* The report's "verdict", or NULL when memory runs out. */
MUST_CHECK json_t *verdict_of(const struct blame *blame);

#endif
