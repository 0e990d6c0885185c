/* How a process under `run` ends if MPI does not gather its trace: it writes one alone, or tells
 * the user why there is none and what to do about it. */
#ifndef RANKWEAVE_HOST_ENDING_H
#define RANKWEAVE_HOST_ENDING_H

#include "base/own_stack.h"

#include <stdbool.h>
#include <stdint.h>

/* Call at load time. `at_exit` runs after all destructors. */
void ending_arrange(stack_work *at_exit);

/* Call from a destructor, while libraries can still be loaded. */
void ending_prepare(void);

enum ending {
    ENDED,
    ENDED_EMPTY /* nothing was recorded, and this is the rank to say so */
};

/* Call at exit. */
enum ending ending_finish(void);

/* Whether this is the process that `run` became, and none of its children has recorded. */
bool ending_is_of_empty_run(void);

/* Writing a huge trace could use up what is left of the job's allocation. */
bool ending_is_within_limit(int64_t total_bytes, bool speaks);

/* Prints the command that makes a trace of the spools, unless another rank has. `reason` is why
 * they were not gathered. */
void ending_announce_spools(const char *reason);

#endif
