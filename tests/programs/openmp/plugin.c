/* A library whose sum is wrong if its region runs in another runtime than its other calls. */
#include <omp.h>

long sum(void);
void meet(void);

static long at_load;

/* Orphaned, and so also used in the regions of other libraries. */
void meet(void)
{
#pragma omp barrier
}

static long sum_of_numbers(void)
{
    long total = 0;

#pragma omp parallel num_threads(4) reduction(+ : total)
    {
        meet();
#pragma omp critical
        total += omp_get_thread_num() + omp_get_num_threads();
    }
    return total;
}

long sum(void)
{
    return at_load ?: sum_of_numbers();
}

#ifdef AT_LOAD
/* The thread that loads us holds the loader's lock meanwhile. */
__attribute__((constructor)) static void load(void)
{
    at_load = sum_of_numbers();
}
#endif
