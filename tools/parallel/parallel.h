/* --parallel: the processes that mpirun has started share the ranks of a command's input. */
#ifndef RANKWEAVE_PARALLEL_PARALLEL_H
#define RANKWEAVE_PARALLEL_PARALLEL_H

#include "parallel/tasks.h"

enum parallel_role {
    PARALLEL_FAILED, /* after a message */
    PARALLEL_LEADS,  /* so it goes on with the command */
    PARALLEL_HAS_HELPED
};

/* All processes call it, with what they have read from their command line. It returns at once on
 * the first, and on the others when that one calls parallel_finish(). */
enum parallel_role parallel_start(const struct selection *selection,
                                  const struct analysis_options *options);
/* Takes the place of inputs_open(). It sets `inputs->run_pipeline` if the ranks are shared. */
MUST_CHECK bool parallel_open(struct inputs *inputs, char *const *names, int count);
/* After the inputs are closed, whether or not the rest was called. */
void parallel_finish(void);

#endif
