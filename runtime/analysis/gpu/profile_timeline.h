/* Makes a rank's timeline of its activity, once its parts are matched. */
#ifndef RANKWEAVE_ANALYSIS_GPU_PROFILE_TIMELINE_H
#define RANKWEAVE_ANALYSIS_GPU_PROFILE_TIMELINE_H

#include "analysis/gpu/profile_window.h"

/* Records a lack of memory in the mail. */
void profile_timeline_make(struct timelines *timelines, size_t rank_index,
                           const struct activity *activity, const struct profile_window *window,
                           int64_t rank_count);

#endif
