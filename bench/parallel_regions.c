/* usage: parallel_regions BATCHES SIZE
 *
 * Prints the nanoseconds that an empty parallel region takes, and one with a barrier. Each is the
 * mean of the quickest of many batches, so that other load on the machine matters little. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static double quickest_ns(int batches, int size, int has_barrier)
{
    double least_ns = 1e18;

    for (int batch = 0; batch < batches; batch++) {
        double start_ns = now_ns();

        for (int i = 0; i < size; i++) {
#pragma omp parallel
            if (has_barrier) {
#pragma omp barrier
            }
        }
        double mean_ns = (now_ns() - start_ns) / size;
        least_ns = mean_ns < least_ns ? mean_ns : least_ns;
    }
    return least_ns;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int batches = atoi(argv[1]), size = atoi(argv[2]);
    double plain_ns = quickest_ns(batches, size, 0);

    printf("%f %f\n", plain_ns, quickest_ns(batches, size, 1));
    return 0;
}
