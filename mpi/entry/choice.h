/* At the program's first call, loads the wrappers that suit its MPI and points the jumps at them.
 * If there are none, the jumps go straight to the MPI. */
#ifndef RANKWEAVE_MPI_ENTRY_CHOICE_H
#define RANKWEAVE_MPI_ENTRY_CHOICE_H

#include "mpi/entry/state.h"

/* Only the first call chooses. `hint` is as for search_mpi(). */
void choose_wrappers(void *hint);

/* NULL before the choice, and if the program runs untraced. */
const struct wrapper_module *chosen_wrappers(void);

#endif
