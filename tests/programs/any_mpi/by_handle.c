/* by_handle LIBRARY global|local: calls MPI only through a handle of its library, as Julia does.
 * mpi.h gives it the types and constants, and it is not linked to MPI. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static void *library;

#define CALL(name) ((__typeof__(&name))dlsym(library, #name))

#ifdef OPEN_MPI
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)dlsym(library, #global))
#endif

int main(int argc, char **argv)
{
    int rank, size, received = -1;

    library = dlopen(argv[1], RTLD_LAZY | (strcmp(argv[2], "global") ? RTLD_LOCAL : RTLD_GLOBAL));
    CALL(MPI_Init)(&argc, &argv);
    CALL(MPI_Comm_rank)(MPI_COMM_WORLD, &rank);
    CALL(PMPI_Comm_size)(MPI_COMM_WORLD, &size);
    CALL(MPI_Sendrecv)
    (&rank, 1, MPI_INT, (rank + 1) % size, 3, &received, 1, MPI_INT, MPI_ANY_SOURCE, 3,
     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (dlerror() || dlsym(library, "MPI_No_such_function") || !dlerror())
        return 1;
    if (rank == 0)
        printf("received %d\n", received);
    return CALL(MPI_Finalize)();
}
