/* Starts with the very calls that would match a tracer's own, if that sent anything while only some
 * ranks are traced. Rank 0 prints how many values were wrong. */
#include <mpi.h>
#include <stdio.h>

enum {
    COUNT = 20000
};

int main(int argc, char **argv)
{
    static int values[COUNT];
    int rank, size, wrong = 0, received = -1;
    MPI_Request request;
    MPI_Comm copy;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    for (int i = 0; rank == 0 && i < COUNT; i++)
        values[i] = i + 1;
    MPI_Bcast(values, COUNT, MPI_INT, 0, copy);
    for (int i = 0; i < COUNT; i++)
        wrong += values[i] != i + 1;
    MPI_Send(&rank, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    wrong += received != (rank + size - 1) % size;
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, copy);
    MPI_Comm_free(&copy);
    MPI_Finalize();
    if (rank == 0)
        printf("%d ranks, %d wrong\n", size, wrong);
    return 0;
}
