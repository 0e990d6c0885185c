/* Makes calls that can wait, outside a pause and within one, and prints how long the first took. */
#include <mpi.h>

#include <stdio.h>
#include <unistd.h>

static int sleep_in_call(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    usleep(30000);
    return MPI_SUCCESS;
}

/* MPI_Comm_free takes 30 ms, and MPI_Comm_delete_attr, which is local, too. */
static double wait_and_poll(void)
{
    MPI_Comm comm;
    int key, found;

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, sleep_in_call, &key, NULL);
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_set_attr(comm, key, NULL);
    MPI_Comm_delete_attr(comm, key);
    MPI_Comm_set_attr(comm, key, NULL);
    double start = MPI_Wtime();
    MPI_Comm_free(&comm);
    double seconds = MPI_Wtime() - start;

    MPI_Sendrecv_replace(&key, 1, MPI_INT, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    for (int i = 0; i < 5000; i++)
        MPI_Iprobe(0, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
    MPI_Iprobe(MPI_PROC_NULL, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
    return seconds;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    double seconds = wait_and_poll();
    MPI_Pcontrol(0);
    wait_and_poll();
    MPI_Pcontrol(1);
    seconds += wait_and_poll();
    printf("%.0f\n", seconds * 1e9);
    return MPI_Finalize();
}
