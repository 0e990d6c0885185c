/* A rank's sums as the fact WHOLE_RUN_FACT. */
#ifndef RANKWEAVE_TRACE_JSON_TEXT_WHOLE_RUN_H
#define RANKWEAVE_TRACE_JSON_TEXT_WHOLE_RUN_H

#include "trace/json_text/json_values.h"
#include "trace/model/reader.h"

/* The history must be in the times of the trace. False when memory runs out. */
MUST_CHECK bool whole_run_add(details_buffer *facts, const struct process *process,
                              const struct sums *sums);
/* An object, or JSON's null if the rank has none. NULL when memory runs out. */
MUST_CHECK json_t *whole_run_of(const struct process *process);
bool has_whole_run(const struct process *process);
/* Its times are bounded, whatever the file says. */
struct call_history whole_run_history(const json_t *whole_run);

#endif
