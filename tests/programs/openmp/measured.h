/* Work that sleeps, and notes how long it really took. */
#include <stdint.h>
#include <time.h>
#include <unistd.h>

static int64_t worked_ns;

static int64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void work(int ms)
{
    int64_t start_ns = now_ns();

    usleep((useconds_t)ms * 1000);
    __atomic_fetch_add(&worked_ns, now_ns() - start_ns, __ATOMIC_RELAXED);
}
