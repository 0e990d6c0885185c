/* export spans|messages COUNT: records COUNT events on each of two ranks. Each rank then prints how
 * long MPI_Finalize took, in s, and its peak resident memory, in kB. */
#include <rankweave.h>

#include "timing.h"

#include <mpi.h>
#include <string.h>

static long peak_memory_kb(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    long kb = 0;

    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            kb = strtol(line + 6, NULL, 10);
    if (status)
        fclose(status);
    return kb;
}

int main(int argc, char **argv)
{
    double payload = 0;
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    long count = number_argument(argc, argv, 2);
    int spans = strcmp(argv[1], "spans") == 0;
    for (long i = 0; i < count; i++) {
        if (spans) {
            RANKWEAVE_SPAN("work");
        } else if (i % 2 == rank) {
            MPI_Send(&payload, 1, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(&payload, 1, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
    double start = seconds();
    MPI_Finalize();
    printf("%d %f %ld\n", rank, seconds() - start, peak_memory_kb());
    return 0;
}
