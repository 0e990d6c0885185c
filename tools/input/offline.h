/* Runs the gather's pipeline after the job, with threads in the place of ranks. */
#ifndef RANKWEAVE_INPUT_OFFLINE_H
#define RANKWEAVE_INPUT_OFFLINE_H

#include "base/compiler.h"
#include "closing/plan.h"
#include "input/inputs.h"

/* `request` gives the output, the selection and any layout. False, with a message, on failure. */
MUST_CHECK bool run_offline(const struct inputs *inputs, struct pipeline_input request,
                            struct summary *summary);
/* The same for inputs with a plan. It also prints the summary and the verdict, as the gather does.
 */
MUST_CHECK bool close_job_offline(const struct inputs *inputs, struct pipeline_input request,
                                  const char *spool_folder, struct summary *summary);

#endif
