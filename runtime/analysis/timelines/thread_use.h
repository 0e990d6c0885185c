/* What a rank's description tells of its threads. */
#ifndef RANKWEAVE_ANALYSIS_TIMELINES_THREAD_USE_H
#define RANKWEAVE_ANALYSIS_TIMELINES_THREAD_USE_H

#include "trace/model/model.h"

struct thread_use {
    bool are_unseen; /* some were at work without being recorded */
    bool has_untraced_openmp, has_traced_openmp, has_regions, has_samples;
    int64_t others_running_ns;
};

struct thread_use thread_use_of(const struct process *process);

#endif
