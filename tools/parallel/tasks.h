/* What the members do as a team, each with the ranks that it holds: the pipeline and the analysis.
 * The leader's functions are false after a message, or with one in `error`. */
#ifndef RANKWEAVE_PARALLEL_TASKS_H
#define RANKWEAVE_PARALLEL_TASKS_H

#include "analysis/analysis.h"
#include "parallel/orders.h"
#include "trace/pipeline/pipeline.h"

/* What a member has read from its own command line; either may be NULL. */
void tasks_start(const struct selection *selection, const struct analysis_options *options);
/* Comes first, once the ranks are open. */
MUST_CHECK bool tasks_announce_holders(struct inputs *inputs);
MUST_CHECK bool pipeline_among_members(const struct pipeline_input *request,
                                       struct summary *summary, char error[ERROR_SIZE]);
/* Replaces spools by a trace of them, of which each member keeps its own ranks. */
MUST_CHECK bool tasks_make_events_final(struct inputs *inputs);
MUST_CHECK bool analyse_among_members(struct analysis *analysis, const struct run *run,
                                      const struct analysis_options *options);
/* Once the member's ranks are closed. */
void tasks_free(void);

order_handler learn_holders, join_pipeline, open_own_share, take_label, join_analysis;

#endif
