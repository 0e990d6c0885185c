/* Adds up where the time went: by rank, by wait state, by region and on the critical path. */
#ifndef RANKWEAVE_ANALYSIS_WAITS_EVIDENCE_H
#define RANKWEAVE_ANALYSIS_WAITS_EVIDENCE_H

#include "analysis/timelines/blame.h"
#include "analysis/timelines/options.h"
#include "analysis/timelines/timelines.h"

struct state_total {
    int64_t count, wait_ns;
};

struct region_total {
    int64_t work_ns; /* of all ranks, without waiting */
    int64_t path_ns; /* on the critical path */
    int64_t wait_ns; /* the rest of the ranks' time in it */
};

/* A zeroed one is empty. */
struct evidence {
    struct state_total states[WAIT_STATE_COUNT];
    int64_t unproven_ns;
    struct region_total *regions; /* by shared number */
    int64_t *path_ns;             /* by rank index */
    size_t ranks_with_timelines;
};

/* All members call it, once the waits are found and the regions shared. Member 0 gets the evidence,
 * and in `blame` all but the causes. False if any member has failed. */
MUST_CHECK bool evidence_gather(struct evidence *evidence, struct timelines *timelines,
                                struct blame *blame, const struct analysis_options *options);
void evidence_free(struct evidence *evidence);

#endif
