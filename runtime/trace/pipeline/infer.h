/* Clock markers from the program's own traffic. A message arrives after it is sent, and a barrier
 * ends after every entry, so each limits the offset between two clocks from one side. */
#ifndef RANKWEAVE_TRACE_PIPELINE_INFER_H
#define RANKWEAVE_TRACE_PIPELINE_INFER_H

#include "trace/pipeline/job.h"

/* All members call this. It reads all events once, replaces each rank's inferred markers, and
 * rewinds. False after a failure. */
MUST_CHECK bool infer_markers(struct job *job, bool *changed_much);

#endif
