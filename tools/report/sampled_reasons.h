/* Gives the verdict its reasons, with the functions that the samples point to. */
#ifndef RANKWEAVE_REPORT_SAMPLED_REASONS_H
#define RANKWEAVE_REPORT_SAMPLED_REASONS_H

#include "analysis/timelines/blame.h"

#include <jansson.h>

/* Takes over a report that has its verdict. NULL when memory runs out. */
MUST_CHECK json_t *with_sampled_reasons(json_t *report, const struct run *run,
                                        const struct blame *blame);

#endif
