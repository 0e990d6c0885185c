/* What a verdict leaves out: missing ranks, losses, and the rest of a job that had not finished. */
#ifndef RANKWEAVE_VERDICT_RESERVATIONS_H
#define RANKWEAVE_VERDICT_RESERVATIONS_H

#include "analysis/analysis.h"

#include <jansson.h>

/* Adds `losses`, and ends the verdict with a sentence for each reservation. Takes over `report`,
 * and is NULL when memory runs out. */
MUST_CHECK json_t *with_reservations(json_t *report, const struct analysis *analysis);

#endif
