// An error handler that throws, as C++ libraries install, and MPI_Finalize in a static destructor.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <mpi.h>

#include <cstdio>
#include <stdexcept>

static struct Environment {
    Environment()
    {
        MPI_Init(nullptr, nullptr);
    }

    ~Environment()
    {
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Finalize();
    }
} environment;

static void throw_error(MPI_Comm *, int *, ...)
{
    throw std::runtime_error("MPI failed");
}

// Further down the stack than the call that the exception left.
static int exchange(int other, int depth)
{
    volatile char ballast[512] = {};
    int received = 0;

    if (depth)
        return exchange(other, depth - 1) + ballast[0];
    MPI_Sendrecv(&other, 1, MPI_INT, other, 0, &received, 1, MPI_INT, other, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    return received;
}

int main()
{
    MPI_Errhandler handler;
    int rank, caught = 0;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_create_errhandler(throw_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    try {
        if (rank == 0)
            MPI_Send(&rank, -1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } catch (const std::runtime_error &) {
        caught++;
    }
    int received = exchange(1 - rank, 4);
    std::printf("rank %d caught %d and received %d\n", rank, caught, received);
}
