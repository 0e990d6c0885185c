/* meanings SCENE [COUNT]: a job of two ranks for test_mpi_meanings.py. */
#include "persistent_form.h"

#include <mpi.h>
#include <rankweave.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank;

/* Only the requests tell which wait completes which transfer: all have one envelope. */
static void crossed(int count)
{
    MPI_Request *requests = calloc((size_t)count + 1, sizeof(MPI_Request));
    int *values = calloc((size_t)count, sizeof *values);

    for (int i = 0; i < count; i++) {
        if (rank == 0)
            MPI_Issend(&values[i], 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &requests[i]);
        else
            MPI_Irecv(&values[i], 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Ibarrier(MPI_COMM_WORLD, &requests[count]);
    MPI_Wait(&requests[count - 1], MPI_STATUS_IGNORE);
    MPI_Waitall(count - 1, requests, MPI_STATUSES_IGNORE);
    MPI_Wait(&requests[count], MPI_STATUS_IGNORE);
    free(requests);
    free(values);
}

static void persistent(int count)
{
    MPI_Request requests[2];
    int out = 0, in;

    MPI_Send_init(&out, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Recv_init(&in, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD, &requests[1]);
    for (int i = 0; i < count; i++) {
        MPI_Startall(2, requests);
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void persistent_collective(int count)
{
#ifdef PERSISTENT_FORM
    MPI_Request request;
    int value = 0;

    PERSISTENT_FORM(Bcast)(&value, 1, MPI_INT, 1, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    for (int i = 0; i < count; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
#else
    (void)count;
#endif
}

/* The program's own events have the very names and categories of ours. Rank 1 is slow. */
static void namesakes(void)
{
    int64_t start_ns = rankweave_now_ns();

    for (int i = 0; i < 10; i++) {
        usleep(rank == 1 ? 40000 : 1000);
        rankweave_begin_named("MPI_Barrier", "mpi");
        rankweave_begin_named("halo exchange", "mpi");
        MPI_Barrier(MPI_COMM_WORLD);
        rankweave_end();
        rankweave_end();
    }
    rankweave_add_slice("NCCL tp rank 0", "ncclAllReduce", "nccl", start_ns, start_ns + 1000, NULL,
                        0);
    rankweave_add_slice("main 12 samples", "solve", "stack", start_ns, start_ns + 1000, NULL, 0);
}

int main(int argc, char **argv)
{
    int count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(argv[1], "crossed") == 0)
        crossed(count);
    else if (strcmp(argv[1], "persistent") == 0)
        persistent(count);
    else if (strcmp(argv[1], "persistent_collective") == 0)
        persistent_collective(count);
    else
        namesakes();
    MPI_Finalize();
}
