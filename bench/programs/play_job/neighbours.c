/* Steps that end in an exchange with the neighbours. */
#include "grid.h"
#include "patterns.h"
#include "work.h"

static double sent[MAX_VALUES], received[MAX_SIDES][MAX_VALUES];

static void halo_waitall(const struct replica *replica, const struct phase *phase)
{
    struct grid grid = make_grid(replica, phase);
    MPI_Request requests[2 * MAX_SIDES];
    for (int step = 0; step < phase->steps; step++) {
        work(replica, phase, step);
        for (int side = 0; side < grid.sides; side++) {
            MPI_Irecv(received[side], phase->values, MPI_DOUBLE, grid.neighbours[side],
                      opposite(side), grid.comm, &requests[side]);
            MPI_Isend(sent, phase->values, MPI_DOUBLE, grid.neighbours[side], side, grid.comm,
                      &requests[grid.sides + side]);
        }
        MPI_Waitall(2 * grid.sides, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Comm_free(&grid.comm);
}

/* The receives are posted before the work. */
static void halo_waitany(const struct replica *replica, const struct phase *phase)
{
    struct grid grid = make_grid(replica, phase);
    MPI_Request requests[2 * MAX_SIDES];
    for (int step = 0; step < phase->steps; step++) {
        for (int side = 0; side < grid.sides; side++)
            MPI_Irecv(received[side], phase->values, MPI_DOUBLE, grid.neighbours[side],
                      opposite(side), grid.comm, &requests[side]);
        work(replica, phase, step);
        for (int side = 0; side < grid.sides; side++)
            MPI_Isend(sent, phase->values, MPI_DOUBLE, grid.neighbours[side], side, grid.comm,
                      &requests[grid.sides + side]);
        for (int done = 0, index; done < 2 * grid.sides; done++)
            MPI_Waitany(2 * grid.sides, requests, &index, MPI_STATUS_IGNORE);
    }
    MPI_Comm_free(&grid.comm);
}

static void halo_sendrecv(const struct replica *replica, const struct phase *phase)
{
    struct grid grid = make_grid(replica, phase);
    for (int step = 0; step < phase->steps; step++) {
        work(replica, phase, step);
        for (int side = 0; side < grid.sides; side++)
            MPI_Sendrecv(sent, phase->values, MPI_DOUBLE, grid.neighbours[side], side,
                         received[side], phase->values, MPI_DOUBLE, grid.neighbours[opposite(side)],
                         side, grid.comm, MPI_STATUS_IGNORE);
    }
    MPI_Comm_free(&grid.comm);
}

static void halo_persistent(const struct replica *replica, const struct phase *phase)
{
    struct grid grid = make_grid(replica, phase);
    MPI_Request requests[2 * MAX_SIDES];
    for (int side = 0; side < grid.sides; side++) {
        MPI_Recv_init(received[side], phase->values, MPI_DOUBLE, grid.neighbours[side],
                      opposite(side), grid.comm, &requests[side]);
        MPI_Send_init(sent, phase->values, MPI_DOUBLE, grid.neighbours[side], side, grid.comm,
                      &requests[grid.sides + side]);
    }
    for (int step = 0; step < phase->steps; step++) {
        work(replica, phase, step);
        MPI_Startall(2 * grid.sides, requests);
        MPI_Waitall(2 * grid.sides, requests, MPI_STATUSES_IGNORE);
    }
    for (int i = 0; i < 2 * grid.sides; i++)
        MPI_Request_free(&requests[i]);
    MPI_Comm_free(&grid.comm);
}

static void neighbor_alltoall(const struct replica *replica, const struct phase *phase)
{
    struct grid grid = make_grid(replica, phase);
    for (int step = 0; step < phase->steps; step++) {
        work(replica, phase, step);
        MPI_Neighbor_alltoall(sent, 1, MPI_DOUBLE, received, 1, MPI_DOUBLE, grid.comm);
    }
    MPI_Comm_free(&grid.comm);
}

static void ineighbor_allgather(const struct replica *replica, const struct phase *phase)
{
    struct grid grid = make_grid(replica, phase);
    for (int step = 0; step < phase->steps; step++) {
        work(replica, phase, step);
        MPI_Request request;
        MPI_Ineighbor_allgather(sent, 1, MPI_DOUBLE, received, 1, MPI_DOUBLE, grid.comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Comm_free(&grid.comm);
}

const struct pattern neighbour_patterns[] = {
    {"halo_waitall", halo_waitall},
    {"halo_waitany", halo_waitany},
    {"halo_sendrecv", halo_sendrecv},
    {"halo_persistent", halo_persistent},
    {"neighbor_alltoall", neighbor_alltoall},
    {"ineighbor_allgather", ineighbor_allgather},
    {0},
};
