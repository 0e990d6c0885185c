/* A reader of a trace file, with the times of the merge. */
#ifndef RANKWEAVE_INPUT_TRACES_PLACED_READER_H
#define RANKWEAVE_INPUT_TRACES_PLACED_READER_H

#include "base/compiler.h"
#include "input/traces/trace_file.h"

/* Takes `reader` over, even when it returns NULL because memory has run out. The file must outlive
 * the result. */
MUST_CHECK struct reader *placed_reader_open(struct reader *reader, const struct trace_file *file);

#endif
