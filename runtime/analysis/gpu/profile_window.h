/* Each rank's profiler starts and stops by itself. Only the time that all of them cover is judged. */
#ifndef RANKWEAVE_ANALYSIS_GPU_PROFILE_WINDOW_H
#define RANKWEAVE_ANALYSIS_GPU_PROFILE_WINDOW_H

#include "analysis/gpu/activity.h"

struct profile_window {
    struct period period;
    int64_t first_step, last_step; /* those that begin in it on all ranks; there may be none */
};

/* All members call it, each with its ranks' activities, whose parts are matched. False if any member
 * has failed. */
MUST_CHECK bool profile_window_agree(struct profile_window *window, struct mail *mail, const struct activity *activities, size_t count);
struct period profile_window_of_rank(const struct profile_window *window, const struct activity *activity);

#endif
