/* Gives every rank its clock model, and the job its origin and slack. */
#ifndef RANKWEAVE_TRACE_PIPELINE_ALIGN_H
#define RANKWEAVE_TRACE_PIPELINE_ALIGN_H

#include "trace/pipeline/job.h"

/* All members call this. False after a failure. */
MUST_CHECK bool align_clocks(struct job *job);

#endif
