/* Says how long the run would take with the same dependencies, but some of its times changed. */
#ifndef RANKWEAVE_ANALYSIS_REPLAY_REPLAY_H
#define RANKWEAVE_ANALYSIS_REPLAY_REPLAY_H

#include "analysis/comparison/stretches.h"
#include "analysis/replay/changes.h"
#include "analysis/timelines/what_if.h"

/* A zeroed one is empty. */
struct replay_results {
    ARRAY(double) lengths_ns; /* by change, and within that by replica */
    uint32_t used_what_ifs;   /* those that name some time of the run, a bit each */
};

/* All members call it, after the comparison. Only member 0's changes count, and only it gets
 * results. False if any member has failed. */
MUST_CHECK bool replay_run(struct replay_results *results, struct stretches *stretches,
                           struct changes *changes, const struct what_ifs *what_ifs);

#endif
