/* What a trace says of itself: its rank, its label and its time base. */
#ifndef RANKWEAVE_INPUT_TRACES_STATEMENTS_H
#define RANKWEAVE_INPUT_TRACES_STATEMENTS_H

#include "base/compiler.h"
#include "input/traces/trace_file.h"

/* A fact of each rank that a merge has made of files. */
#define SOURCE_FILES_FACT "source_files"

/* Where the value of a top-level key holds the Unix nanoseconds of time 0, or NULL. */
const char *find_time_base(const struct top_level_key *member);

/* For a loaded file. False when memory runs out. */
MUST_CHECK bool read_statements(struct trace_file *file);

#endif
