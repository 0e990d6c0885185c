/* Replaces the process's clocks with one that advances only when it is read or slept on, so that an
 * hour passes at once and load changes nothing. The recorder must be set to the monotonic clock. */
#include "simulated_cuda.h"

#include <sched.h>
#include <time.h>

enum {
    READING_NS = 25
};

static int64_t now_ns = INT64_C(5000000000000);

void virtual_clock_advance(int64_t ns)
{
    __atomic_fetch_add(&now_ns, ns, __ATOMIC_RELAXED);
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    int64_t ns = __atomic_add_fetch(&now_ns, READING_NS, __ATOMIC_RELAXED);

    /* The steered clocks run apart from the raw one. */
    if (clock != CLOCK_MONOTONIC_RAW)
        ns += ns / 10000;
    *time = (struct timespec){ns / 1000000000 + (clock == CLOCK_REALTIME ? 1700000000 : 0),
                              ns % 1000000000};
    return 0;
}

int nanosleep(const struct timespec *length, struct timespec *left)
{
    (void)left;
    virtual_clock_advance(length->tv_sec * 1000000000 + length->tv_nsec);
    return sched_yield();
}
