/* Aligns trace files by the sync markers and clock snapshots in them. */
#ifndef RANKWEAVE_INPUT_TRACES_MARKERS_H
#define RANKWEAVE_INPUT_TRACES_MARKERS_H

#include "base/compiler.h"
#include "input/traces/trace_set.h"

/* False when memory runs out. */
MUST_CHECK bool align_by_markers(struct trace_set *set);

#endif
