#include "record/off_cpu/off_cpu.h"

#include "record/facts.h"
#include "record/ring.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    LONG_STRETCH_NS = 250000,
    NOTABLE_NS = 50000,
    /* The CPU clock and the wall clock may differ in rate by less than one part in this many. */
    RATE_TOLERANCE = 1024,
    /* After a long stretch, a system call takes about this many times as long as in a loop. */
    COLD_FACTOR = 2,
    /* However dear the quick readings are, they leave this part of that to the run queue's. */
    QUEUE_SHARE_DIVISOR = 5,
    SAVED_ALLOWANCE_NS = 100000000,
    CLOSE_WATCH_READINGS = 256
};

int64_t long_stretch_ticks = INT64_MAX;

static double ns_per_tick;
static int64_t cost_divisor;

/* These three are negative if the kernel does not tell. */
static int64_t read_cpu_ns(void)
{
    struct timespec used;

    return clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used) == 0
               ? used.tv_sec * INT64_C(1000000000) + used.tv_nsec
               : -1;
}

static int64_t read_sleeps(void)
{
    struct rusage usage;

    return getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_nvcsw : -1;
}

/* The functions of libc would be cancellation points. */
static int64_t read_queued_ns(void)
{
    char text[80], *rest;
    long fd = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return -1;
    long size = syscall(SYS_read, fd, text, sizeof text - 1);
    syscall(SYS_close, fd);
    if (size <= 0)
        return -1;
    text[size] = '\0';
    (void)strtoll(text, &rest, 10);
    return strtoll(rest, NULL, 10);
}

static void charge(int64_t cost_ns)
{
    account.paid_ns =
        MAX(account.paid_ns, account.wall_ns - SAVED_ALLOWANCE_NS) + cost_ns * cost_divisor;
}

/* How much of `off_ns` a thread that has slept spent in the run queue. If it cannot afford to ask,
 * the share is taken to be the same as between the last two times that it did. */
static int64_t queued_part(int64_t off_ns)
{
    int64_t total_ns = -1;

    if (account.paid_ns <= account.wall_ns) {
        total_ns = read_queued_ns();
        charge(read_cpu_ns() - account.cpu_ns);
    }
    if (total_ns < 0) {
        account.guessed_ns += off_ns;
        return (int64_t)((double)off_ns * account.queued_share);
    }
    double grown_ns = (double)MAX(total_ns - account.queued_ns, 0);
    double earlier_ns = MIN((double)account.guessed_ns * account.queued_share, grown_ns);

    account.queued_share = MIN(grown_ns / (double)(account.guessed_ns + off_ns), 1);
    account.queued_ns = total_ns;
    account.guessed_ns = 0;
    return MIN((int64_t)(grown_ns - earlier_ns), off_ns);
}

static bool has_slept_since_asked(void)
{
    int64_t sleeps = read_sleeps();
    bool has_slept = sleeps != account.sleeps || sleeps < 0;

    account.sleeps = sleeps;
    return has_slept;
}

static void watch_closely_if(bool loses_cpu_in_short_stretches)
{
    if (loses_cpu_in_short_stretches)
        account.close_readings_left = CLOSE_WATCH_READINGS;
    else if (account.close_readings_left)
        account.close_readings_left--;
    stretch.counts_from = account.close_readings_left ? LAST_READING : STRETCH_START;
}

static void take_reading(uint64_t ticks)
{
    /* In this order: a thread whose turn is over loses its CPU on return from the kernel. */
    int64_t wall_ns = (int64_t)clock_monotonic_ns(), cpu_ns = read_cpu_ns();

    if (cpu_ns < 0)
        return;
    if (!account.wall_ns) {
        account = (struct account){.wall_ns = wall_ns,
                                   .cpu_ns = cpu_ns,
                                   .sleeps = read_sleeps(),
                                   .queued_ns = MAX(read_queued_ns(), 0)};
        return;
    }
    int64_t passed_ns = wall_ns - account.wall_ns, off_ns = passed_ns - (cpu_ns - account.cpu_ns);
    int64_t length_ticks = MAX((int64_t)(ticks - stretch.ticks[STRETCH_START]), 0);
    int64_t length_ns = (int64_t)((double)length_ticks * ns_per_tick);
    int64_t notable_ns = NOTABLE_NS + passed_ns / RATE_TOLERANCE;

    account.wall_ns = wall_ns;
    account.cpu_ns = cpu_ns;
    watch_closely_if(off_ns >= length_ns + notable_ns);
    bool has_slept = off_ns >= notable_ns && has_slept_since_asked();
    charge(MIN((int64_t)clock_monotonic_ns() - wall_ns,
               (passed_ns - passed_ns / QUEUE_SHARE_DIVISOR) / cost_divisor));
    /* A thread that never slept was ready all along, also while a hypervisor had its CPU. */
    int64_t preempted_ns = has_slept ? queued_part(off_ns) : off_ns;
    account.queued_ns += has_slept ? 0 : off_ns;
    if (off_ns < notable_ns || length_ticks <= long_stretch_ticks)
        return;
    if (off_ns > length_ns) {
        preempted_ns = (int64_t)((double)preempted_ns / (double)off_ns * (double)length_ns);
        off_ns = length_ns;
    }
    struct off_cpu_record record = {wide_from((uint64_t)preempted_ns),
                                    wide_from((uint64_t)(off_ns - preempted_ns))};
    ring_append(ticks, RECORD_OFF_CPU, &record, WORDS_OF(record));
}

__attribute__((noinline)) void off_cpu_record(uint64_t ticks)
{
    int saved_errno = errno;

    take_reading(ticks);
    stretch.ticks[STRETCH_START] = stretch.ticks[LAST_READING] = ticks;
    errno = saved_errno;
}

/* Asking may itself cost the thread its CPU, which must not look like time in the call. */
uint64_t off_cpu_record_until_now(uint64_t ticks)
{
    off_cpu_record(ticks);
    ticks = clock_ticks();
    if (!reading_is_due(ticks))
        return ticks;
    off_cpu_record(ticks);
    return clock_ticks();
}

/* Of the readings that each long stretch may take. Negative if the CPU clock is missing, or only
 * counts timer ticks, as in some sandboxes. */
static int64_t quick_reading_cost_ns(void)
{
    int64_t least_ns = INT64_MAX, last_ns = read_cpu_ns();

    for (int i = 0; i < 8; i++) {
        read_sleeps();
        int64_t cpu_ns = read_cpu_ns();
        least_ns = MIN(least_ns, cpu_ns - last_ns);
        last_ns = cpu_ns;
    }
    return least_ns > 0 && last_ns > 0 ? least_ns : -1;
}

void off_cpu_start(int64_t divisor)
{
    struct calibration calibration = clock_calibrate();
    int64_t cost_ns = quick_reading_cost_ns();

    cost_divisor = divisor;
    ns_per_tick = calibration_ns_per_tick(&calibration);
    if (cost_ns < 0 || !(ns_per_tick > 0))
        return;
    long_stretch_ticks =
        (int64_t)((double)MAX(LONG_STRETCH_NS, cost_ns * COLD_FACTOR * cost_divisor) / ns_per_tick);
    facts_add((rankweave_arg[]){rankweave_int(TIMES_OFF_CPU_FACT, 1)}, 1);
}
