/* Another PMPI tool. It counts some calls and reports at MPI_Finalize. */
#include <mpi.h>
#include <stdio.h>

static int inits, duplicates, reductions;

int MPI_Init(int *argc, char ***argv)
{
    inits++;
    return PMPI_Init(argc, argv);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *made)
{
    duplicates++;
    return PMPI_Comm_dup(comm, made);
}

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    reductions++;
    return PMPI_Allreduce(in, out, count, type, op, comm);
}

int MPI_Finalize(void)
{
    int result = PMPI_Finalize();

    fprintf(stderr, "tool saw %d %d %d\n", inits, duplicates, reductions);
    return result;
}
