/* Phases in which a step is a task that moves between ranks. */
#include "patterns.h"
#include "work.h"

enum {
    NO_TASK = -1,
    FARM_TAG = 7
};

static void pipeline(const struct replica *replica, const struct phase *phase)
{
    static double task[MAX_VALUES];
    for (int step = 0; step < phase->steps; step++) {
        if (replica->rank > 0)
            MPI_Recv(task, phase->values, MPI_DOUBLE, replica->rank - 1, 0, replica->comm,
                     MPI_STATUS_IGNORE);
        work(replica, phase, step);
        if (replica->rank < replica->size - 1)
            MPI_Send(task, phase->values, MPI_DOUBLE, replica->rank + 1, 0, replica->comm);
    }
}

static void hand_out_tasks(const struct replica *replica, const struct phase *phase, int workers)
{
    for (int next = 0; next < phase->steps + workers; next++) {
        int result, task = next < phase->steps ? next : NO_TASK;
        MPI_Status status;
        MPI_Recv(&result, 1, MPI_INT, MPI_ANY_SOURCE, FARM_TAG, replica->comm, &status);
        if (task != NO_TASK)
            work(replica, phase, task);
        MPI_Send(&task, 1, MPI_INT, status.MPI_SOURCE, FARM_TAG, replica->comm);
    }
}

static void farm(const struct replica *replica, const struct phase *phase)
{
    if (replica->rank == phase->root) {
        hand_out_tasks(replica, phase, replica->size - 1);
        return;
    }
    for (int task = NO_TASK;;) {
        MPI_Send(&task, 1, MPI_INT, phase->root, FARM_TAG, replica->comm);
        MPI_Recv(&task, 1, MPI_INT, phase->root, FARM_TAG, replica->comm, MPI_STATUS_IGNORE);
        if (task == NO_TASK)
            return;
        work(replica, phase, task);
    }
}

const struct pattern task_patterns[] = {
    {"pipeline", pipeline},
    {"farm", farm},
    {0},
};
