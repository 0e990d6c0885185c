/* Runs the analysis of a whole run in this process, with threads as the team's members. */
#ifndef RANKWEAVE_QUERY_ANALYSIS_THREADS_H
#define RANKWEAVE_QUERY_ANALYSIS_THREADS_H

#include "analysis/analysis.h"

/* False with a message. The analysis must be freed in either case. */
typedef bool analyser(struct analysis *analysis, const struct run *run,
                      const struct analysis_options *options);

MUST_CHECK bool analyse_on_threads(struct analysis *analysis, const struct run *run,
                                   const struct analysis_options *options);

#endif
