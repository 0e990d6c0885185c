/* Adds to a report what the samples and the kernel say about its culprits. */
#ifndef RANKWEAVE_REPORT_REASONS_H
#define RANKWEAVE_REPORT_REASONS_H

#include "analysis/timelines/blame.h"

#include <jansson.h>

/* Takes over a report that has its verdict and ranks. NULL when memory runs out. */
MUST_CHECK json_t *with_reasons(json_t *report, const struct run *run, const struct blame *blame);

#endif
