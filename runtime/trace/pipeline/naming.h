/* Labels the ranks, and opens a writer's stream for each that is selected. */
#ifndef RANKWEAVE_TRACE_PIPELINE_NAMING_H
#define RANKWEAVE_TRACE_PIPELINE_NAMING_H

#include "trace/pipeline/collect.h"

/* All members call this. False after a failure. */
MUST_CHECK bool open_named_streams(struct collector *collector);

#endif
