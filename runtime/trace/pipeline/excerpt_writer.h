/* Writes a member's excerpt; see pipeline.h. These do nothing if none is wanted, or after it has
 * failed, and they need no other member. */
#ifndef RANKWEAVE_TRACE_PIPELINE_EXCERPT_WRITER_H
#define RANKWEAVE_TRACE_PIPELINE_EXCERPT_WRITER_H

#include "trace/pipeline/job.h"

/* Once the ranks have their labels. */
void excerpt_open(struct job *job);
void excerpt_take(struct job *job, struct job_rank *rank, const struct event *events, size_t count);
/* Once their tallies are complete. */
void excerpt_close(struct job *job);

#endif
