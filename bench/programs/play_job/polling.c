/* Steps in which ranks poll: while they wait, or while they compute. */
#include "grid.h"
#include "patterns.h"
#include "work.h"

enum {
    COMPUTE_BETWEEN_POLLS_US = 250,
    UNUSED_TAG = 99
};

static double sent[MAX_VALUES], received[MAX_SIDES][MAX_VALUES];

static void poll_test(const struct replica *replica, const struct phase *phase)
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
        for (int i = 0; i < 2 * grid.sides; i++) {
            for (int is_done = 0;; sleep_for(phase->pause_us)) {
                MPI_Test(&requests[i], &is_done, MPI_STATUS_IGNORE);
                if (is_done)
                    break;
            }
        }
    }
    MPI_Comm_free(&grid.comm);
}

static void poll_iprobe(const struct replica *replica, const struct phase *phase)
{
    struct grid grid = make_grid(replica, phase);
    MPI_Request requests[MAX_SIDES];
    for (int step = 0; step < phase->steps; step++) {
        work(replica, phase, step);
        for (int side = 0; side < grid.sides; side++)
            MPI_Isend(sent, phase->values, MPI_DOUBLE, grid.neighbours[side], side, grid.comm,
                      &requests[side]);
        for (int side = 0; side < grid.sides; side++) {
            for (int is_done = 0;; sleep_for(phase->pause_us)) {
                MPI_Iprobe(grid.neighbours[side], opposite(side), grid.comm, &is_done,
                           MPI_STATUS_IGNORE);
                if (is_done)
                    break;
            }
            MPI_Recv(received[side], phase->values, MPI_DOUBLE, grid.neighbours[side],
                     opposite(side), grid.comm, MPI_STATUS_IGNORE);
        }
        MPI_Waitall(grid.sides, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Comm_free(&grid.comm);
}

static void poll_ibarrier(const struct replica *replica, const struct phase *phase)
{
    for (int step = 0; step < phase->steps; step++) {
        work(replica, phase, step);
        MPI_Request request;
        MPI_Ibarrier(replica->comm, &request);
        for (int is_done = 0;; sleep_for(phase->pause_us)) {
            MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
            if (is_done)
                break;
        }
    }
}

/* Work between polls must use the CPU, since a rank that sleeps there is waiting. More than two
 * ranks would lack cores for that, so they sleep through their usual work first. Returns the
 * number of stretches that are left to compute. */
static long sleep_before_computing(const struct replica *replica, const struct phase *phase,
                                   int step)
{
    struct work left = work_of(replica, phase, step);
    if (replica->world_size > 2) {
        work_for(phase, left.usual_us);
        left.usual_us = 0;
    }
    return (left.usual_us + left.extra_us + COMPUTE_BETWEEN_POLLS_US / 2) /
           COMPUTE_BETWEEN_POLLS_US;
}

/* Ranks look out for a message that never comes. */
static void compute_between_probes(const struct replica *replica, const struct phase *phase)
{
    for (int step = 0; step < phase->steps; step++) {
        for (long left = sleep_before_computing(replica, phase, step); left > 0; left--) {
            int has_come;
            MPI_Iprobe(MPI_ANY_SOURCE, UNUSED_TAG, replica->comm, &has_come, MPI_STATUS_IGNORE);
            compute_for(COMPUTE_BETWEEN_POLLS_US);
        }
        MPI_Allreduce(sent, received, 1, MPI_DOUBLE, MPI_SUM, replica->comm);
    }
}

/* Ranks in a ring test for the message that they will need once their own work is done. */
static void compute_between_tests(const struct replica *replica, const struct phase *phase)
{
    int next = (replica->rank + 1) % replica->size;
    int previous = (replica->rank + replica->size - 1) % replica->size;
    for (int step = 0; step < phase->steps; step++) {
        MPI_Request request;
        MPI_Irecv(received, 1, MPI_DOUBLE, previous, 0, replica->comm, &request);
        int has_come = 0;
        for (long left = sleep_before_computing(replica, phase, step); left > 0; left--) {
            if (!has_come)
                MPI_Test(&request, &has_come, MPI_STATUS_IGNORE);
            compute_for(COMPUTE_BETWEEN_POLLS_US);
        }
        MPI_Send(sent, 1, MPI_DOUBLE, next, 0, replica->comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

const struct pattern polling_patterns[] = {
    {"poll_test", poll_test},
    {"poll_iprobe", poll_iprobe},
    {"poll_ibarrier", poll_ibarrier},
    {"compute_between_probes", compute_between_probes},
    {"compute_between_tests", compute_between_tests},
    {0},
};
