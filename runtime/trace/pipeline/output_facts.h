/* Gives the ranks the facts that only their output has: where it was cut, and their sums. */
#ifndef RANKWEAVE_TRACE_PIPELINE_OUTPUT_FACTS_H
#define RANKWEAVE_TRACE_PIPELINE_OUTPUT_FACTS_H

#include "trace/pipeline/job.h"

/* Once the timeline is agreed. A failure is noted in the job. */
void output_facts_state(struct job *job, struct job_rank *rank);
void output_facts_withdraw(struct job_rank *rank);

#endif
