/* Each rank's profiler starts and stops by itself. Only the steps that all of them have are judged,
 * or without steps, the time that all of them cover. */
#ifndef RANKWEAVE_ANALYSIS_GPU_PROFILE_WINDOW_H
#define RANKWEAVE_ANALYSIS_GPU_PROFILE_WINDOW_H

#include "analysis/gpu/activity.h"

struct profile_window {
    struct period period;          /* may be endless on either side */
    int64_t first_step, last_step; /* there may be none */
    struct period shared;          /* in which all ranks are judged; may be empty */
};

static inline bool window_has_steps(const struct profile_window *window)
{
    return window->first_step <= window->last_step;
}

/* All members call it, each with its ranks' activities, whose parts are matched. False if any
 * member has failed. */
MUST_CHECK bool profile_window_agree(struct profile_window *window, struct mail *mail,
                                     const struct activity *activities, size_t count);
struct period profile_window_of_rank(const struct profile_window *window,
                                     const struct activity *activity);

#endif
