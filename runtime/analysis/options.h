/* What the user asks of an analysis. */
#ifndef RANKWEAVE_ANALYSIS_OPTIONS_H
#define RANKWEAVE_ANALYSIS_OPTIONS_H

#include "analysis/gpu_classes.h"
#include "analysis/left_out.h"
#include "analysis/what_if.h"

#define NO_ITERATION (-1)

struct analysis_options {
    struct period judged; /* in the trace's times; WHOLE_TRACE for all */
    struct kernel_patterns patterns;
    struct what_ifs what_ifs;
    /* Of the longest loop: the iterations whose period is wanted, or NO_ITERATION. */
    int64_t first_iteration, last_iteration;
};

#endif
