/* spans THREADS COUNT: the cost of a span beside that of two counter reads, in ns, on each of
 * THREADS threads at once. The two alternate in blocks, so that both see the same machine. */
#include <rankweave.h>

#include "clock/clock.h"
#include "timing.h"

#include <mpi.h>
#include <pthread.h>
#include <stdio.h>

enum {
    BLOCKS = 20,
    THREAD_LIMIT = 64
};

static pthread_barrier_t together;
static long per_block;

struct result {
    double floor_s, span_s;
};

static void *measure(void *argument)
{
    struct result *result = argument;

    for (int block = 0; block < BLOCKS; block++) {
        pthread_barrier_wait(&together);
        double start = seconds();
        for (long i = 0; i < per_block; i++) {
            __asm__ volatile("" : : "r"(clock_counter()));
            __asm__ volatile("" : : "r"(clock_counter()));
        }
        result->floor_s += seconds() - start;

        pthread_barrier_wait(&together);
        start = seconds();
        for (long i = 0; i < per_block; i++) {
            RANKWEAVE_SPAN("work");
        }
        result->span_s += seconds() - start;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    struct result results[THREAD_LIMIT] = {{0}}, sum = {0};
    pthread_t ids[THREAD_LIMIT];
    int level;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    long threads = MIN(number_argument(argc, argv, 1), THREAD_LIMIT);
    per_block = number_argument(argc, argv, 2) / BLOCKS;
    pthread_barrier_init(&together, NULL, (unsigned)threads);
    for (long i = 1; i < threads; i++)
        pthread_create(&ids[i], NULL, measure, &results[i]);
    measure(&results[0]);
    for (long i = 0; i < threads; i++) {
        if (i)
            pthread_join(ids[i], NULL);
        sum.floor_s += results[i].floor_s;
        sum.span_s += results[i].span_s;
    }
    double spans = (double)(threads * per_block * BLOCKS);
    printf("%f %f\n", sum.floor_s / spans * 1e9, sum.span_s / spans * 1e9);
    return MPI_Finalize();
}
