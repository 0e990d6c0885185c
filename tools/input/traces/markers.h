/* Aligns trace files by the sync markers and clock snapshots in them. */
#ifndef RANKWEAVE_INPUT_TRACES_MARKERS_H
#define RANKWEAVE_INPUT_TRACES_MARKERS_H

#include "input/traces/trace_set.h"

/* False when memory runs out. */
bool align_by_markers(struct trace_set *set);

#endif
