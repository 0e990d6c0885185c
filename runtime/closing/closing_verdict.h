/* The verdict with which a job ends. It is the report's, but for what samples and OpenMP's regions
 * would add. */
#ifndef RANKWEAVE_CLOSING_CLOSING_VERDICT_H
#define RANKWEAVE_CLOSING_CLOSING_VERDICT_H

#include "closing/plan.h"

/* A member's excerpt for the pipeline, with a file in memory; NULL if no verdict is wanted. */
struct excerpt *closing_verdict_prepare(struct excerpt *excerpt, const struct closing_plan *plan);
/* All members call it once that excerpt is written, and member 0 tells the user. It closes the
 * excerpt's file. `trace_path` is NULL if the pipeline has failed. */
void closing_verdict_give(struct team *team, struct excerpt *excerpt,
                          const struct closing_plan *plan, const char *trace_path);

#endif
