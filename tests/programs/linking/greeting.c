/* A plain MPI program. It passes handles of every width, on the stack too. */
#include <mpi.h>
#include <stdio.h>

int greet(void)
{
    int rank, size, received = 0, sum = 0, done = 0, level;
    MPI_Request request;
    MPI_Comm copy;

    MPI_Init(NULL, NULL);
    MPI_Query_thread(&level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Pcontrol(1, "for another tool");
    MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 0, &received, 1, MPI_INT, MPI_ANY_SOURCE, 0,
                 copy, MPI_STATUS_IGNORE);
    MPI_Iallreduce(&received, &sum, 1, MPI_INT, MPI_SUM, copy, &request);
    while (!done)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Comm_free(&copy);
    if (rank == 0)
        printf("%d ranks, sum %d, single: %d\n", size, sum, level == MPI_THREAD_SINGLE);
    return MPI_Finalize();
}

int main(void)
{
    return greet();
}
