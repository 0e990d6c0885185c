/* The exit of a process that `run` or the MPI wrappers host, if MPI has not gathered its trace. */
#ifndef RANKWEAVE_HOST_AT_EXIT_H
#define RANKWEAVE_HOST_AT_EXIT_H

#include "base/own_stack.h"

#include <stdbool.h>

/* Call at load time. `at_exit` runs after all destructors. */
void at_exit_arrange(stack_work *at_exit);

/* Call from a destructor, while libraries can still be loaded. */
void at_exit_prepare(void);

/* Ends the session. True if nothing was recorded, and this is the rank to say so. */
bool at_exit_finish(void);

/* Whether this is the process that `run` became, and none of its children has recorded. */
bool at_exit_run_is_empty(void);
/* Says so for a Python that has imported torch, where MPI is beside the point. False for others. */
bool at_exit_explain_empty_torch_run(void);

#endif
