/* The JSON object that describes the run at the end of the trace: totals, ranks, clocks and
 * communicators. docs/trace-format.md lists its fields. */
#ifndef RANKWEAVE_TRACE_PIPELINE_DESCRIPTION_H
#define RANKWEAVE_TRACE_PIPELINE_DESCRIPTION_H

#include "trace/pipeline/job.h"

typedef ARRAY(char) json_text;

/* These append, and are false when memory runs out. */

/* The object's opening brace and its totals, with no comma after them. */
MUST_CHECK bool describe_run(json_text *text, const struct job *job, const struct summary *summary);

MUST_CHECK bool describe_clock(json_text *text, const struct job *job, struct job_rank *rank);

/* List items, each with a comma before it. */
MUST_CHECK bool describe_rank(json_text *text, const struct job *job, struct job_rank *rank);
MUST_CHECK bool describe_comms(json_text *text, const struct job *job, struct job_rank *rank);

#endif
