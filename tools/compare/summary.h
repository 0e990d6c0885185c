/* What comparisons need of one run. It is drawn from the run's report, so the two agree. */
#ifndef RANKWEAVE_COMPARE_SUMMARY_H
#define RANKWEAVE_COMPARE_SUMMARY_H

#include "analysis/timelines/run.h"
#include "query/filter.h"

#include <jansson.h>

/* A zeroed one is empty. It does not refer to the run, which may be closed. */
struct run_summary {
    json_t *run; /* docs/comparing.md lists its fields */
    /* Lists of `name`, `kind`, `time_ns` and `path_ns`; and of `name`, `file`, `count`, `time_ns`
     * and `total_ns`. Times are the means of a rank. Each is NULL if it was not measured. */
    json_t *regions, *functions;
    json_t *reservations; /* phrases that follow the run's name, such as "had paused" */
    bool is_profile;      /* its length is that of a profiler's window */
    bool communicates, knows_waiting;
};

/* Of the filter's ranks, times and frames. A run that cannot be analysed gets a message, and a
 * summary without figures. These are false after a message. */
MUST_CHECK bool summary_make(struct run_summary *summary, const char *input, const struct run *run,
                             const struct filter *filter);
MUST_CHECK bool summary_add_functions(struct run_summary *summary, const struct run *run,
                                      const struct filter *filter);

/* Whether its elapsed time is that of all its work. If not, `incomplete` says why. */
bool summary_is_whole(const struct run_summary *summary);
/* Whether both have steps, but not equally many. */
bool summaries_differ_in_steps(const struct run_summary *a, const struct run_summary *b);
bool summaries_differ_in_program(const struct run_summary *a, const struct run_summary *b);

/* Adds a sentence for each reservation to the list, which it takes over. */
MUST_CHECK json_t *with_reservations_of(json_t *notes, const struct run_summary *summary,
                                        const char *name);

void summary_free(struct run_summary *summary);

#endif
