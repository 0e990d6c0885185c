/* awkward_endings exit|abort: records spans until SIGUSR1, whose handler ends the job with 3.
 * awkward_endings small-stack: runs MPI on a thread with a stack of 48 kB. */
#include <rankweave.h>

#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static int aborts;

static void end_job(int signal_number)
{
    (void)signal_number;
    if (aborts)
        MPI_Abort(MPI_COMM_WORLD, 3);
    exit(3);
}

static void *run_mpi(void *unused)
{
    MPI_Init(NULL, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return unused;
}

int main(int argc, char **argv)
{
    pthread_attr_t small;
    pthread_t thread;

    if (strcmp(argv[1], "small-stack") == 0) {
        pthread_attr_init(&small);
        pthread_attr_setstacksize(&small, 48 * 1024);
        return pthread_create(&thread, &small, run_mpi, NULL) || pthread_join(thread, NULL);
    }
    aborts = strcmp(argv[1], "abort") == 0;
    MPI_Init(&argc, &argv);
    signal(SIGUSR1, end_job);
    for (int i = 0; i < 100000; i++) {
        RANKWEAVE_SPAN("work");
    }
    return MPI_Finalize();
}
