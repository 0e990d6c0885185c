/* An unannotated solver's mix of work, under a stack that just about fills what a sample copies.
 * Usage: kernels STEPS. Each rank prints the seconds that the steps took. */
#include "timing.h"

#include <math.h>
#include <mpi.h>

#define OWN_FRAME static __attribute__((noinline))

enum {
    CELLS = 1 << 15,
    KEYS = 1 << 10,
    DEPTH = 20
};

static double field[CELLS], next[CELLS];
static unsigned keys[KEYS];

OWN_FRAME void smooth(void)
{
    for (int sweep = 0; sweep < 8; sweep++)
        for (int i = 1; i < CELLS - 1; i++)
            field[i] = (field[i - 1] + field[i + 1] + next[i]) / 3;
}

OWN_FRAME void force(void)
{
    for (int i = 0; i < CELLS; i++)
        next[i] = 1 / sqrt(1 + field[i] * field[i]) + cos(i / 1e4);
}

OWN_FRAME void shuffle(void)
{
    static unsigned state = 1;

    for (int i = 0; i < 256 * KEYS; i++) {
        state = state * 1664525 + 1013904223;
        keys[state >> 22] += state;
    }
}

OWN_FRAME int compare(const void *left, const void *right)
{
    unsigned a = *(const unsigned *)left, b = *(const unsigned *)right;

    return (a > b) - (a < b);
}

OWN_FRAME void descend(int depth)
{
    volatile char locals[512];

    locals[0] = 0;
    if (depth) {
        descend(depth - 1);
    } else {
        smooth();
        force();
        shuffle();
        qsort(keys, KEYS, sizeof *keys, compare);
    }
    locals[1] = locals[0];
}

int main(int argc, char **argv)
{
    long steps = number_argument(argc, argv, 1);

    MPI_Init(&argc, &argv);
    for (int i = 0; i < 20; i++)
        descend(DEPTH);
    MPI_Barrier(MPI_COMM_WORLD);
    double start = seconds();
    while (steps--)
        descend(DEPTH);
    printf("result %f\n", seconds() - start);
    MPI_Finalize();
    return 0;
}
