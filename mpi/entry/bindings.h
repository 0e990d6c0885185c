/* The dynamic linker binds every reference to an MPI function to ours, which is wrong in two cases.
 * This gives those references what they would have had without us.
 *
 * - A weak reference asks whether the MPI has a function. mpi4py's wheels do that, and we export
 *   the functions of all MPIs.
 * - A file that was loaded privately may have another MPI than the one that we trace, and must not
 *   pass its handles to that. */
#ifndef RANKWEAVE_MPI_ENTRY_BINDINGS_H
#define RANKWEAVE_MPI_ENTRY_BINDINGS_H

#include <stdbool.h>

/* For the files that have been loaded since the last call. Call it at load time too. */
void bindings_correct(void);

/* For all files again, once the MPI has been found. */
void bindings_correct_all(void);

/* Whether bindings_correct() has anything to do. */
bool bindings_have_grown(void);

#endif
