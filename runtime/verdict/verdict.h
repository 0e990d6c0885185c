/* Says in plain words what holds a run up most. docs/verdict.md has the rules. */
#ifndef RANKWEAVE_VERDICT_VERDICT_H
#define RANKWEAVE_VERDICT_VERDICT_H

#include "analysis/analysis.h"

#include <jansson.h>

/* An object with the report's "verdict" and "findings", or NULL when memory runs out. */
MUST_CHECK json_t *verdict_of(const struct analysis *analysis);

/* These take that "verdict". The first gives it a text of two sentences, each of which has two
 * parts, and is false when memory runs out. */
MUST_CHECK bool verdict_reword(json_t *verdict, const char *opening, const char *first,
                               const char *joint, const char *second);
bool verdict_is(const json_t *verdict, const char *kind);

#endif
