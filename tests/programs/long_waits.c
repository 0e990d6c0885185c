/* Three ranks. Rank 0 waits long in one call after another, for rank 1 and then for
 * rank 2, while its second thread records enough spans to fill several blocks of a native trace.
 * Last, rank 2 polls for rank 1. */
#include <rankweave.h>

#include <mpi.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_int batches_wanted;

static void *record_spans(void *unused)
{
    for (int wanted; (wanted = batches_wanted) >= 0; usleep(1000)) {
        for (int i = 0; i < (wanted ? 20000 : 0); i++) {
            RANKWEAVE_SPAN("busy");
        }
        batches_wanted -= wanted > 0;
    }
    return unused;
}

static void work(void)
{
    RANKWEAVE_SPAN("work");
    usleep(300000);
}

int main(int argc, char **argv)
{
    int rank, provided, values[3] = {0};
    MPI_Request requests[3];
    pthread_t thread;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        batches_wanted = 6;
        pthread_create(&thread, NULL, record_spans, NULL);
        MPI_Irecv(&values[1], 1, MPI_INT, 1, 5, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(&values[2], 1, MPI_INT, 2, 5, MPI_COMM_WORLD, &requests[1]);
        MPI_Isend(&values[0], 1, MPI_INT, 1, 6, MPI_COMM_WORLD, &requests[2]);
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    } else {
        MPI_Recv(values, 1, MPI_INT, rank - 1, 6, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        work();
        MPI_Send(values, 1, MPI_INT, 0, 5, MPI_COMM_WORLD);
    }
    if (rank == 1)
        MPI_Ssend(values, 1, MPI_INT, 2, 6, MPI_COMM_WORLD);
    if (rank == 2)
        work();
    MPI_Bcast(values, 3, MPI_INT, 2, MPI_COMM_WORLD);
    if (rank == 1) {
        work();
        MPI_Ssend(values, 1, MPI_INT, 2, 7, MPI_COMM_WORLD);
    }
    if (rank == 2) {
        MPI_Irecv(values, 1, MPI_INT, 1, 7, MPI_COMM_WORLD, requests);
        for (int done = 0; !done; usleep(100))
            MPI_Test(requests, &done, MPI_STATUS_IGNORE);
    }
    if (rank == 0) {
        while (batches_wanted)
            usleep(1000);
        batches_wanted = -1;
        pthread_join(thread, NULL);
    }
    return MPI_Finalize();
}
