/* Preloaded, it counts how often each thread reads the clock. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <time.h>

static _Thread_local long reads;

long clock_reads(void)
{
    return reads;
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    static __typeof__(&clock_gettime) next;

    if (!next)
        next = (__typeof__(next))dlsym(RTLD_NEXT, "clock_gettime");
    reads++;
    return next(clock, time);
}
