/* late_start allreduce|barrier|neighbours: the last of three ranks is late for each MPI_Start of a
 * persistent collective. */
#include "persistent_form.h"

#include <mpi.h>
#include <rankweave.h>

#include <string.h>
#include <unistd.h>

#ifdef PERSISTENT_FORM
static MPI_Request make(const char *kind)
{
    static int value, values[2];
    MPI_Request request;
    MPI_Comm ring;

    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){3}, (int[]){1}, 0, &ring);
    if (strcmp(kind, "allreduce") == 0)
        PERSISTENT_FORM(Allreduce)
    (&value, values, 1, MPI_INT, MPI_SUM, ring, MPI_INFO_NULL, &request);
    else if (strcmp(kind, "barrier") == 0) PERSISTENT_FORM(Barrier)(ring, MPI_INFO_NULL, &request);
    else PERSISTENT_FORM(Neighbor_allgather)(&value, 1, MPI_INT, values, 1, MPI_INT, ring,
                                             MPI_INFO_NULL, &request);
    return request;
}
#endif

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
#ifdef PERSISTENT_FORM
    MPI_Request request = make(argv[1]);
    int rank;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < 10; round++) {
        rankweave_begin_named("prepare", NULL);
        usleep(rank == 2 ? 60000 : 1000);
        rankweave_end();
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
#endif
    return MPI_Finalize();
}
