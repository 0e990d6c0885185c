/* What the user asks of an analysis. */
#ifndef RANKWEAVE_ANALYSIS_TIMELINES_OPTIONS_H
#define RANKWEAVE_ANALYSIS_TIMELINES_OPTIONS_H

#include "analysis/timelines/left_out.h"
#include "analysis/timelines/what_if.h"

#include <time.h>

#define NO_ITERATION (-1)

/* By which the user names further kernels that communicate; see kernel_name_matches(). */
struct kernel_patterns {
    const char *const *items;
    size_t count;
};

struct call_cost;

struct analysis_options {
    struct period judged; /* in the trace's times; WHOLE_TRACE for all */
    /* Of the calls of MPI and PyTorch; see site_costs.h. */
    bool wants_call_paths;
    bool stops_at_sites; /* so the rest of the analysis stays empty */
    /* May be NULL. Each member gives it the calls of its own ranks. False when memory runs out. */
    bool (*take_call)(void *taker, const struct call_cost *cost);
    void *call_taker;
    bool skips_critical_path; /* which the verdict does not need */
    time_t deadline_s;        /* see mail.h */
    struct kernel_patterns patterns;
    struct what_ifs what_ifs;
    /* Of the longest loop: the iterations whose period is wanted, or NO_ITERATION. */
    int64_t first_iteration, last_iteration;
    const bool *counts_rank; /* by rank: whose time the regions' totals hold; NULL for all */
};

#endif
