/* pauses STEPS: on one rank, each step is a span and a message to itself. Prints the CPU time, in
 * ns, of the mean step, and of the longest and the 99.99th percentile of blocks of 16 steps. */
#include <mpi.h>
#include <rankweave.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    BLOCK = 16
};

static long cpu_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static int compare(const void *a, const void *b)
{
    return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

int main(int argc, char **argv)
{
    long blocks = argc == 2 ? strtol(argv[1], NULL, 10) / BLOCK : 0;
    long *times = blocks > 0 ? malloc((size_t)blocks * sizeof *times) : NULL;
    int sent = 0, received;

    if (!times)
        return 2;
    MPI_Init(&argc, &argv);
    for (long block = 0; block < blocks; block++)
        times[block] = 1; /* so that no page is first touched while we measure */
    long start = cpu_ns(), before = start;
    /* The first block, in which the call sites are new, does not count. */
    for (long block = -1; block < blocks; block++) {
        for (int step = 0; step < BLOCK; step++) {
            RANKWEAVE_SPAN("step");
            MPI_Sendrecv(&sent, 1, MPI_INT, 0, step, &received, 1, MPI_INT, 0, step, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
        }
        long now = cpu_ns();
        times[block < 0 ? 0 : block] = now - before;
        before = now;
    }
    qsort(times, (size_t)blocks, sizeof *times, compare);
    printf("%ld %ld %ld\n", (before - start) / blocks / BLOCK, times[blocks - 1],
           times[blocks - 1 - blocks / 10000]);
    free(times);
    MPI_Finalize();
    return 0;
}
