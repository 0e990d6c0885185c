/* Corrects the clocks of trace files, by sync markers or else by the ends of collectives. */
#ifndef RANKWEAVE_INPUT_TRACES_ALIGNMENT_H
#define RANKWEAVE_INPUT_TRACES_ALIGNMENT_H

#include "base/compiler.h"
#include "input/traces/trace_set.h"

#include <jansson.h>

/* The first file is the reference. False when memory runs out. */
MUST_CHECK bool align_files(struct trace_set *set);

/* What was added to the time at which the file starts, beyond what its anchor says. */
int64_t alignment_offset_ns(struct trace_file *file);
/* An object with the method and its results. NULL when memory runs out. */
MUST_CHECK json_t *describe_alignment(struct trace_file *file);

#endif
