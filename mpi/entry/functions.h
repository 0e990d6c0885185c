/* The MPI functions that we stand in for: those of all the MPIs of the build. */
#ifndef RANKWEAVE_MPI_ENTRY_FUNCTIONS_H
#define RANKWEAVE_MPI_ENTRY_FUNCTIONS_H

#include "base/compiler.h"

enum function {
#define FUNCTION(name, class) FUNCTION_##name,
#include "function_list.inc"
#undef FUNCTION
    FUNCTION_COUNT
};

/* We export every function under both names, because the Fortran bindings call only PMPI_X. Each
 * name goes on to the next definition of the same name, so another tool still sees MPI_X. */
enum entry {
    ENTRY_MPI,
    ENTRY_PMPI,
    ENTRY_COUNT
};

typedef void any_function(void);
typedef any_function *function_table[FUNCTION_COUNT][ENTRY_COUNT];

extern const char *const function_names[FUNCTION_COUNT] PRIVATE_EXPORT(function_names);

#endif
