/* The exported functions, each of which is one jump. A jump leaves the arguments and the return
 * address as they are, whatever the MPI's types, and a wrapper sees the program as its caller. */
#ifndef RANKWEAVE_MPI_ENTRY_JUMPS_H
#define RANKWEAVE_MPI_ENTRY_JUMPS_H

#include "mpi/entry/functions.h"

#define CALLED_FROM_ASSEMBLY HIDDEN __attribute__((used))

/* Where each function jumps to. Until it is set, that is what target_of_first_call() says. */
extern function_table jump_targets;

/* `index` counts the functions of `jump_targets`. */
CALLED_FROM_ASSEMBLY any_function *target_of_first_call(unsigned index, const void *caller);

/* dlsym() goes by its caller's address for RTLD_NEXT and RTLD_DEFAULT, so it must be a jump too. */
CALLED_FROM_ASSEMBLY any_function *target_of_dlsym(void *handle, const char *name);

#endif
