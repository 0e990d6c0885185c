/* Works out the job's time line before any event is written: the clocks, the start and the end. */
#ifndef RANKWEAVE_TRACE_PIPELINE_TIMELINE_H
#define RANKWEAVE_TRACE_PIPELINE_TIMELINE_H

#include "trace/pipeline/job.h"

/* All members call this. False after a failure. */
MUST_CHECK bool agree_on_timeline(struct job *job);

/* What a rank's tally and clock say so far, for a format that stores it with the rank. */
struct rank_outcome outcome_of(const struct job *job, const struct job_rank *rank);

#endif
