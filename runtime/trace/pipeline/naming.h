/* Labels the lanes, and opens a writer's stream under each one's name. */
#ifndef RANKWEAVE_TRACE_PIPELINE_NAMING_H
#define RANKWEAVE_TRACE_PIPELINE_NAMING_H

#include "trace/pipeline/job.h"
#include "trace/write/writer.h"

/* All members call this. False after a failure. */
bool open_named_streams(struct job *job, const struct writer *writer, struct packer *packer);

#endif
