/* Reads what the sampler wrote into a spool, as a flame chart with its samples, slices of
 * scheduling, and counters. docs/trace-format.md describes them. */
#ifndef RANKWEAVE_TRACE_SOURCES_SAMPLES_SAMPLES_READER_H
#define RANKWEAVE_TRACE_SOURCES_SAMPLES_SAMPLES_READER_H

#include "base/map.h"
#include "trace/model/reader.h"

/* The pid and the name of the subprocess that has a rank's flame charts, in a job of several. */
#define SAMPLES_PID_TEXT "samples"

bool spool_has_samples(const struct process *process);

/* Adds the locations of the spool's samples as keys. False when memory runs out. */
MUST_CHECK bool spool_list_sampled_locations(struct reader *spool, struct map *locations);

/* The spool's reader must stay open while this one reads, and its clock be final. NULL when memory
 * runs out. */
MUST_CHECK struct reader *samples_reader_open(struct reader *spool);

#endif
