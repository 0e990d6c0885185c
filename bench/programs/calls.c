/* calls pingpong|poll COUNT: what a tracer adds to an MPI call; a ping-pong takes two ranks. Rank 0
 * prints the ns per call of the bare library and of the traced entry point. The two alternate in
 * blocks within one job, because a virtual machine's speed changes from run to run. */
#include "timing.h"

#include <dlfcn.h>
#include <mpi.h>
#include <string.h>

enum {
    BLOCKS = 50
};

struct entry_points {
    __typeof__(&MPI_Send) send;
    __typeof__(&MPI_Recv) receive;
    __typeof__(&MPI_Test) test;
};

static struct entry_points find_bare_functions(void)
{
    Dl_info library;

    /* No tracer defines this one, so it leads to the library itself. */
    dladdr(dlsym(RTLD_DEFAULT, "PMPI_Wtick"), &library);
    void *handle = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    /* Under rankweave, the usual dlsym() would give its wrappers. */
    __typeof__(&dlsym) look_up =
        (__typeof__(&dlsym))dlsym(dlopen("libdl.so.2", RTLD_LAZY), "dlsym");
    return (struct entry_points){(__typeof__(&MPI_Send))look_up(handle, "PMPI_Send"),
                                 (__typeof__(&MPI_Recv))look_up(handle, "PMPI_Recv"),
                                 (__typeof__(&MPI_Test))look_up(handle, "PMPI_Test")};
}

/* Each rank makes `calls` calls, and each half of a round trip is one of them long. */
static __attribute__((noinline)) void ping_pong(const struct entry_points *mpi, int rank,
                                                long calls)
{
    double payload = 0;

    for (long i = 0; i < calls; i++) {
        if (i % 2 == rank)
            mpi->send(&payload, 1, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD);
        else
            mpi->receive(&payload, 1, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static __attribute__((noinline)) void poll_in_vain(const struct entry_points *mpi,
                                                   MPI_Request *request, long calls)
{
    MPI_Status status;
    int done;

    for (long i = 0; i < calls; i++)
        mpi->test(request, &done, &status);
}

int main(int argc, char **argv)
{
    double total_s[2] = {0};
    MPI_Request request = MPI_REQUEST_NULL;
    int rank, unused;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    long per_block = number_argument(argc, argv, 2) / BLOCKS;
    int polls = strcmp(argv[1], "poll") == 0;
    struct entry_points ways[2] = {find_bare_functions(), {MPI_Send, MPI_Recv, MPI_Test}};

    if (polls)
        MPI_Irecv(&unused, 1, MPI_INT, rank, 1, MPI_COMM_WORLD, &request);
    else
        ping_pong(&ways[0], rank, 10000);
    for (int block = 0; block < 2 * BLOCKS; block++) {
        double start = seconds();
        if (polls)
            poll_in_vain(&ways[block % 2], &request, per_block);
        else
            ping_pong(&ways[block % 2], rank, per_block);
        total_s[block % 2] += seconds() - start;
    }
    if (polls) {
        MPI_Send(&rank, 1, MPI_INT, rank, 1, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    double calls = (double)(per_block * BLOCKS);
    if (rank == 0)
        printf("result %f %f\n", total_s[0] / calls * 1e9, total_s[1] / calls * 1e9);
    return MPI_Finalize();
}
