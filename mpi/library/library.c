#include "mpi/library/library.h"

#include <dlfcn.h>
#include <string.h>

function_table next_functions;
any_function *const *earlier_functions;

#ifdef OPEN_MPI
struct open_mpi_globals open_mpi_globals;

/* A program that uses a variable has its own copy, which only the global scope finds. */
static void *find_variable(void *library, const char *name)
{
    return dlsym(RTLD_DEFAULT, name) ?: dlsym(library, name);
}
#endif

void library_start(const struct found_mpi *mpi, void *library)
{
    (void)library;
    memcpy(next_functions, mpi->next, sizeof next_functions);
    earlier_functions = mpi->earlier;
#ifdef OPEN_MPI
#define FIND(name) open_mpi_globals.name = find_variable(library, #name);
    OPEN_MPI_GLOBALS(FIND)
#endif
}
