// Calls MPI from functions whose names are mangled.
#include <mpi.h>

#define KEPT __attribute__((noinline))

static volatile int calls;

namespace mesh
{
template <typename Cell> struct Grid {
    KEPT void exchange(int, const Cell &) const
    {
        MPI_Barrier(MPI_COMM_WORLD);
        calls = calls + 1;
    }
    __attribute__((always_inline)) void operator()(int *size)
    {
        MPI_Comm_size(MPI_COMM_WORLD, size);
    }
};

template <typename Number> KEPT unsigned long total(Number number)
{
    MPI_Allreduce(MPI_IN_PLACE, &number, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return number;
}
} // namespace mesh

namespace
{
KEPT int own_rank()
{
    int rank;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}
} // namespace

int main(int argc, char **argv)
{
    mesh::Grid<double> grid;
    int size;

    MPI::Init(argc, argv);
    grid.exchange(own_rank(), 1.0);
    grid(&size);
    calls = (int)mesh::total(size);
    MPI_Finalize();
}
