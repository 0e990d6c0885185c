/* Takes every rank's events through the pipeline to its writer. */
#ifndef RANKWEAVE_TRACE_PIPELINE_EMIT_H
#define RANKWEAVE_TRACE_PIPELINE_EMIT_H

#include "trace/pipeline/collect.h"

/* All members call this. It completes the ranks' tallies. */
void emit_events(struct collector *collector);

#endif
