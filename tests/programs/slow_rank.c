/* slow_rank WAY RANK: that rank sleeps much longer in each step, and the others wait for it. WAY is
 * allreduce, any (wildcard receives), waitall (a ring) or halo (a ring and an allreduce). It uses
 * only MPI, so that any tracer can record it. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    STEPS = 8,
    WORK_US = 2000,
    SLOW_WORK_US = 50000
};

static int rank, size, slow_rank;

static void exchange_in_ring(void)
{
    int received[2], next = (rank + 1) % size, previous = (rank + size - 1) % size;
    MPI_Request requests[4];

    MPI_Irecv(&received[0], 1, MPI_INT, previous, 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&received[1], 1, MPI_INT, next, 2, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(&rank, 1, MPI_INT, next, 1, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(&rank, 1, MPI_INT, previous, 2, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

static void hear_from_slow_rank(void)
{
    int value = 0;

    for (int peer = 0; rank == slow_rank && peer < size; peer++)
        if (peer != rank)
            MPI_Send(&value, 1, MPI_INT, peer, 3, MPI_COMM_WORLD);
    if (rank != slow_rank)
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int sum;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    slow_rank = (int)strtol(argv[2], NULL, 10);
    /* EZTrace's ranks leave MPI_Init far apart. */
    MPI_Barrier(MPI_COMM_WORLD);
    for (int step = 0; step < STEPS; step++) {
        usleep(rank == slow_rank ? SLOW_WORK_US : WORK_US);
        if (!strcmp(argv[1], "any"))
            hear_from_slow_rank();
        if (!strcmp(argv[1], "waitall") || !strcmp(argv[1], "halo"))
            exchange_in_ring();
        if (!strcmp(argv[1], "allreduce") || !strcmp(argv[1], "halo"))
            MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
