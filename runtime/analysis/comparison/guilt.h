/* Decides in which stretches a rank's straggling is its own, and not the luck of the draw. */
#ifndef RANKWEAVE_ANALYSIS_COMPARISON_GUILT_H
#define RANKWEAVE_ANALYSIS_COMPARISON_GUILT_H

#include "analysis/comparison/stretches.h"

/* What is needed of a stretch besides its standing. */
struct stretch_lead {
    uint32_t habit; /* the same for stretches of the same code, numbered from 0 */
    float lead_ns;
};

/* Sets `is_guilty` in the rank's standings. False when memory runs out. */
MUST_CHECK bool guilt_decide(struct rank_stretches *rank, const struct stretch_lead *leads,
                             size_t habit_count, uint32_t replica_size);

#endif
