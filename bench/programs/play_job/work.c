#include "work.h"

#include <errno.h>
#include <time.h>

static long long microseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

static void sleep_until(long long us)
{
    struct timespec end = {.tv_sec = us / 1000000, .tv_nsec = us % 1000000 * 1000};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) == EINTR)
        continue;
}

void sleep_for(long us)
{
    if (us > 0)
        sleep_until(microseconds(CLOCK_MONOTONIC) + us);
}

void compute_for(long us)
{
    long long end = microseconds(CLOCK_THREAD_CPUTIME_ID) + us;
    while (microseconds(CLOCK_THREAD_CPUTIME_ID) < end)
        continue;
}

struct work work_of(const struct replica *replica, const struct phase *phase, int step)
{
    return phase->work[step][replica->world_rank];
}

void work_for(const struct phase *phase, long us)
{
    if (us == 0)
        return;
    long long start = microseconds(CLOCK_MONOTONIC);
    if (phase->has_local_calls) {
        int size;
        sleep_until(start + us / 4);
        MPI_Comm_size(MPI_COMM_WORLD, &size);
        sleep_until(start + us * 2 / 3);
        MPI_Type_size(MPI_DOUBLE, &size);
    }
    sleep_until(start + us);
}

void work(const struct replica *replica, const struct phase *phase, int step)
{
    struct work planned = work_of(replica, phase, step);
    work_for(phase, planned.usual_us + planned.extra_us);
}
