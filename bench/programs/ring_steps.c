/* A job whose events per rank do not depend on its size.
 *
 *   ring_steps STEPS SPANS_PER_STEP
 *
 * A step is some "work" spans, a message to the next rank and an allreduce. At the very end, rank 0
 * prints its peak resident memory in kB. */
#include <mpi.h>
#include <rankweave.h>

#include <stdio.h>
#include <stdlib.h>

/* Unlike getrusage, this does not count what the process held before exec. */
static long peak_memory_kb(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    long peak = -1;

    while (status && fgets(line, sizeof line, status) && sscanf(line, "VmHWM: %ld", &peak) != 1)
        continue;
    if (status)
        fclose(status);
    return peak;
}

int main(int argc, char **argv)
{
    int rank, size, received;

    if (argc != 3)
        return 2;
    int steps = atoi(argv[1]), spans = atoi(argv[2]);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int step = 0; step < steps; step++) {
        for (int i = 0; i < spans; i++) {
            RANKWEAVE_SPAN("work");
        }
        MPI_Sendrecv(&step, 1, MPI_INT, (rank + 1) % size, 0, &received, 1, MPI_INT,
                     (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Allreduce(MPI_IN_PLACE, &received, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    if (rank == 0)
        printf("%ld\n", peak_memory_kb());
    return 0;
}
