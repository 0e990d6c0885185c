/* Calls library.c from three lines, and is called back. */
#include <mpi.h>

void solve(int room, void (*monitor)(void));

static volatile int sink;

static void monitor(void)
{
    MPI_Barrier(MPI_COMM_WORLD); /* monitor */
    sink = 0;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    for (int step = 0; step < 6; step++) {
        solve(0, monitor);                      /* pressure */
        solve(0, monitor);                      /* velocity */
        solve(step % 2 ? 64 : 100000, monitor); /* varying */
    }
    MPI_Finalize();
    return 0;
}
