/* Steps that end in a collective of the whole replica. */
#include "patterns.h"
#include "work.h"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define ALLREDUCE_INIT MPI_Allreduce_init
#elif defined(OMPI_HAVE_MPI_EXT_PCOLLREQ)
#define ALLREDUCE_INIT MPIX_Allreduce_init
#endif

static double sent[MAX_RANKS], received[MAX_RANKS];

static void barrier(const struct replica *replica, const struct phase *phase)
{
    for (int step = 0; step < phase->steps; step++) {
        work(replica, phase, step);
        MPI_Barrier(replica->comm);
    }
}

static void allreduce(const struct replica *replica, const struct phase *phase)
{
    for (int step = 0; step < phase->steps; step++) {
        work(replica, phase, step);
        MPI_Allreduce(sent, received, 1, MPI_DOUBLE, MPI_SUM, replica->comm);
    }
}

static void allgather(const struct replica *replica, const struct phase *phase)
{
    for (int step = 0; step < phase->steps; step++) {
        work(replica, phase, step);
        MPI_Allgather(sent, 1, MPI_DOUBLE, received, 1, MPI_DOUBLE, replica->comm);
    }
}

static void alltoall(const struct replica *replica, const struct phase *phase)
{
    for (int step = 0; step < phase->steps; step++) {
        work(replica, phase, step);
        MPI_Alltoall(sent, 1, MPI_DOUBLE, received, 1, MPI_DOUBLE, replica->comm);
    }
}

static void bcast(const struct replica *replica, const struct phase *phase)
{
    for (int step = 0; step < phase->steps; step++) {
        work(replica, phase, step);
        MPI_Bcast(received, 1, MPI_DOUBLE, phase->root, replica->comm);
    }
}

static void reduce(const struct replica *replica, const struct phase *phase)
{
    for (int step = 0; step < phase->steps; step++) {
        work(replica, phase, step);
        MPI_Reduce(sent, received, 1, MPI_DOUBLE, MPI_SUM, phase->root, replica->comm);
    }
}

static void gather_scatter(const struct replica *replica, const struct phase *phase)
{
    for (int step = 0; step < phase->steps; step++) {
        work(replica, phase, step);
        MPI_Gather(sent, 1, MPI_DOUBLE, received, 1, MPI_DOUBLE, phase->root, replica->comm);
        MPI_Scatter(sent, 1, MPI_DOUBLE, received, 1, MPI_DOUBLE, phase->root, replica->comm);
    }
}

static void scan(const struct replica *replica, const struct phase *phase)
{
    for (int step = 0; step < phase->steps; step++) {
        work(replica, phase, step);
        MPI_Scan(sent, received, 1, MPI_DOUBLE, MPI_SUM, replica->comm);
    }
}

static void exscan(const struct replica *replica, const struct phase *phase)
{
    for (int step = 0; step < phase->steps; step++) {
        work(replica, phase, step);
        MPI_Exscan(sent, received, 1, MPI_DOUBLE, MPI_SUM, replica->comm);
    }
}

/* Part of the work overlaps the collective. */
static void iallreduce(const struct replica *replica, const struct phase *phase)
{
    for (int step = 0; step < phase->steps; step++) {
        struct work planned = work_of(replica, phase, step);
        long overlapped_us = planned.usual_us / 5;
        MPI_Request request;
        work_for(phase, planned.usual_us - overlapped_us + planned.extra_us);
        MPI_Iallreduce(sent, received, 1, MPI_DOUBLE, MPI_SUM, replica->comm, &request);
        sleep_for(overlapped_us);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void ibcast_ireduce(const struct replica *replica, const struct phase *phase)
{
    for (int step = 0; step < phase->steps; step++) {
        work(replica, phase, step);
        MPI_Request requests[2];
        MPI_Ibcast(&received[0], 1, MPI_DOUBLE, phase->root, replica->comm, &requests[0]);
        MPI_Ireduce(sent, &received[1], 1, MPI_DOUBLE, MPI_SUM, phase->root, replica->comm,
                    &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
}

/* An MPI without persistent collectives plays the nonblocking one. */
static void persistent_allreduce(const struct replica *replica, const struct phase *phase)
{
#ifdef ALLREDUCE_INIT
    MPI_Request request;
    ALLREDUCE_INIT(sent, received, 1, MPI_DOUBLE, MPI_SUM, replica->comm, MPI_INFO_NULL, &request);
    for (int step = 0; step < phase->steps; step++) {
        work(replica, phase, step);
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
#else
    iallreduce(replica, phase);
#endif
}

/* The root hands out what it has read. */
static void set_up(const struct replica *replica, const struct phase *phase)
{
    for (int step = 0; step < phase->steps; step++) {
        work(replica, phase, step);
        MPI_Bcast(received, MAX_RANKS, MPI_DOUBLE, phase->root, replica->comm);
    }
}

const struct pattern collective_patterns[] = {
    {"barrier", barrier},
    {"allreduce", allreduce},
    {"allgather", allgather},
    {"alltoall", alltoall},
    {"bcast", bcast},
    {"reduce", reduce},
    {"gather_scatter", gather_scatter},
    {"scan", scan},
    {"exscan", exscan},
    {"iallreduce", iallreduce},
    {"ibcast_ireduce", ibcast_ireduce},
    {"persistent_allreduce", persistent_allreduce},
    {"set_up", set_up},
    {0},
};
