#include "mpi/calls/sizes.h"

static int64_t count_at(const void *counts, size_t count_size, int index)
{
    return count_size == sizeof(int) ? ((const int *)counts)[index]
                                     : ((const MPI_Count *)counts)[index];
}

int64_t summed_bytes(const void *counts, size_t count_size, int length, MPI_Datatype type)
{
    int64_t total = 0;

    for (int i = 0; counts && i < length; i++)
        total += count_at(counts, count_size, i);
    return buffer_bytes(total, type);
}

int64_t mixed_bytes(const void *counts, size_t count_size, int length, const MPI_Datatype *types)
{
    int64_t total = 0;

    for (int i = 0; counts && types && i < length; i++)
        total += buffer_bytes(count_at(counts, count_size, i), types[i]);
    return total;
}

int out_degree(MPI_Comm comm)
{
    int topology = MPI_UNDEFINED, degree = 0, other = 0, weighted;

    REAL(Topo_test)(comm, &topology);
    if (topology == MPI_CART) {
        REAL(Cartdim_get)(comm, &other);
        degree = 2 * other;
    } else if (topology == MPI_GRAPH) {
        REAL(Comm_rank)(comm, &other);
        REAL(Graph_neighbors_count)(comm, other, &degree);
    } else if (topology == MPI_DIST_GRAPH) {
        REAL(Dist_graph_neighbors_count)(comm, &other, &degree, &weighted);
    }
    return degree;
}
