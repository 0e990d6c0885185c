/* The same collectives through MPI-4's large-count functions, where there are any. */
#include <mpi.h>

#if MPI_VERSION >= 4
#define LARGE_COUNTS
#endif

#include "collectives.c"
