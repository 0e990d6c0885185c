/* Opens any input as a run for the analyses. */
#ifndef RANKWEAVE_INPUT_RUN_OPENING_H
#define RANKWEAVE_INPUT_RUN_OPENING_H

#include "analysis/timelines/run.h"
#include "input/inputs.h"

/* Takes `inputs` as inputs_open() does; they keep the readers. `layout` may be NULL. False after a
 * message. The caller frees `run->ranks`. */
bool open_run(struct run *run, struct inputs *inputs, char *const *names, int count,
              const char *layout);
/* Its second half, for a zeroed run and inputs that are open with final events. */
bool run_of_inputs(struct run *run, const struct inputs *inputs, const char *layout);

#endif
