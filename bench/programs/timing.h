/* Small helpers for the overhead benchmarks. */
#ifndef RANKWEAVE_BENCH_TIMING_H
#define RANKWEAVE_BENCH_TIMING_H

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline double seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline long number_argument(int argc, char **argv, int index)
{
    long number = index < argc ? strtol(argv[index], NULL, 10) : 0;

    if (number > 0)
        return number;
    fprintf(stderr, "%s: argument %d must be a positive number\n", argv[0], index);
    exit(2);
}

#endif
