/* Divides a run into its loops and the parts between them, with no help from annotations. */
#ifndef RANKWEAVE_ANALYSIS_COMPARISON_PHASES_H
#define RANKWEAVE_ANALYSIS_COMPARISON_PHASES_H

#include "analysis/comparison/stretches.h"
#include "analysis/timelines/options.h"

struct phase {
    struct period period; /* in cropped times */
    int64_t iterations;   /* 1 if it is no loop */
    uint32_t region;      /* with the most work, by its shared number; or NO_REGION */
};

/* A zeroed one is empty. All members have the same. */
struct phases {
    ARRAY(struct phase) all; /* in order */
    struct period steady;    /* of the longest loop; of no length if there is none */
    /* Of the iterations of that loop which were asked for; of no length if it has too few. */
    struct period wanted;
};

/* All members call it. It goes by the lowest rank that has a fair share of the work. `first` and
 * `last` are iterations, from 0, or NO_ITERATION. False if any member has failed. */
MUST_CHECK bool phases_find(struct phases *phases, const struct stretches *stretches, int64_t first,
                            int64_t last);

#endif
