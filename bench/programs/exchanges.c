/* exchanges ping-pong|halo|allreduce CALLS: two ranks that do nothing but call MPI. */
#include "timing.h"

#include <mpi.h>
#include <string.h>

enum {
    SIDES = 4,
    MOST_VALUES = 32
};

static void ping_pong(int rank, long calls)
{
    double payload = 0;

    for (long i = 0; i < calls; i++) {
        if (i % 2 == rank)
            MPI_Send(&payload, 1, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(&payload, 1, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

/* The sizes vary from message to message, as the numbers of particles that cross a border do. */
static void halo(int rank, long calls)
{
    static double sent[MOST_VALUES], received[SIDES][MOST_VALUES];
    MPI_Request requests[2 * SIDES];
    unsigned seed = (unsigned)rank;

    for (long step = 0; step < calls / (2 * SIDES + 1); step++) {
        for (int side = 0; side < SIDES; side++)
            MPI_Irecv(received[side], MOST_VALUES, MPI_DOUBLE, !rank, side, MPI_COMM_WORLD,
                      &requests[side]);
        for (int side = 0; side < SIDES; side++)
            MPI_Isend(sent, 1 + rand_r(&seed) % MOST_VALUES, MPI_DOUBLE, !rank, side,
                      MPI_COMM_WORLD, &requests[SIDES + side]);
        MPI_Waitall(2 * SIDES, requests, MPI_STATUSES_IGNORE);
    }
}

static void allreduce(long calls)
{
    double own = 1, sum;

    for (long i = 0; i < calls; i++)
        MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    long calls = number_argument(argc, argv, 2);
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(argv[1], "halo") == 0)
        halo(rank, calls);
    else if (strcmp(argv[1], "allreduce") == 0)
        allreduce(calls);
    else
        ping_pong(rank, calls);
    return MPI_Finalize();
}
