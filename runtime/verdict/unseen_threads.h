/* Finds the ranks whose threads were at work without being recorded. */
#ifndef RANKWEAVE_VERDICT_UNSEEN_THREADS_H
#define RANKWEAVE_VERDICT_UNSEEN_THREADS_H

#include "analysis/timelines/blame.h"

#include <jansson.h>

/* Adds the field `unseen_threads`, and says in the verdict what it holds. Takes over `report`, and
 * is NULL when memory runs out. */
MUST_CHECK json_t *with_unseen_threads(json_t *report, const struct blame *blame);

#endif
