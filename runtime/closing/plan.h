/* Decides how much of a run a job has time for at its end: for its trace, and for its verdict. */
#ifndef RANKWEAVE_CLOSING_PLAN_H
#define RANKWEAVE_CLOSING_PLAN_H

#include "trace/formats/formats.h"
#include "trace/pipeline/pipeline.h"

struct closing_plan {
    /* Given; the same on all members. */
    uint64_t gather_limit_bytes;
    bool wants_verdict;
    int32_t cores; /* that the analysis will have */

    bool is_shortened;      /* so the spools hold more than the trace will */
    struct excerpt excerpt; /* what the verdict is on; it has no file yet */
    int64_t budget_ns;
};

/* All members call it, each with the readers of its spools, before they are assembled. It has those
 * skip what does not fit. False if any member has run out of memory. */
MUST_CHECK bool closing_plan_make(struct closing_plan *plan, struct team *team,
                                  const reader_list *spools);

#endif
