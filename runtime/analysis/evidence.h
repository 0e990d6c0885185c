/* Adds up the timelines once their waits are known. */
#ifndef RANKWEAVE_ANALYSIS_EVIDENCE_H
#define RANKWEAVE_ANALYSIS_EVIDENCE_H

#include "analysis/blame.h"
#include "analysis/timelines.h"

struct region_total {
    int64_t work_ns; /* of all ranks, without waiting */
    int64_t path_ns; /* on the critical path */
};

/* A zeroed one is empty. */
struct evidence {
    struct {
        int64_t count, wait_ns;
    } states[WAIT_STATE_COUNT];
    int64_t unproven_ns;
    struct region_total *regions;
    int64_t *path_ns; /* by rank index */
    size_t ranks_with_lanes;
};

/* Also starts `blame`, and fills in its ranks' own times. False when memory runs out. */
bool evidence_gather(struct evidence *evidence, const struct timelines *timelines,
                     struct blame *blame);
void evidence_free(struct evidence *evidence);

#endif
