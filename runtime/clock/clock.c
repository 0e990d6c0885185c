#include "clock/clock.h"

#include "base/files.h"
#include "base/hash.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

enum {
    SHORTEST_CALIBRATION_NS = 200000
};

bool clock_uses_counter;

static struct calibration started;

static int64_t read_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* The raw clock is not steered by NTP, so its drift against another host's is steadier. */
uint64_t clock_monotonic_ns(void)
{
    return (uint64_t)read_ns(CLOCK_MONOTONIC_RAW);
}

int64_t clock_wall_ns(void)
{
    return read_ns(CLOCK_REALTIME);
}

int64_t clock_steady_ns(void)
{
    return read_ns(CLOCK_MONOTONIC);
}

static void fence(void)
{
#if defined(__x86_64__)
    __asm__ volatile("lfence" ::: "memory");
#elif defined(__aarch64__)
    __asm__ volatile("isb" ::: "memory");
#endif
}

uint64_t clock_ticks_in_order(void)
{
    fence();
    uint64_t ticks = clock_ticks();
    fence();
    return ticks;
}

static bool counter_is_trustworthy(void)
{
#if defined(__x86_64__)
    unsigned eax, ebx, ecx, edx;
    char sources[256];

    if (!__get_cpuid(0x80000007, &eax, &ebx, &ecx, &edx) || !(edx & 1U << 8))
        return false;
    /* The kernel withdraws the counter when it finds that cores disagree on it. */
    file_read_text("/sys/devices/system/clocksource/clocksource0/available_clocksource", sources,
                   sizeof sources);
    return !*sources || strstr(sources, "tsc ") == sources || strstr(sources, " tsc ");
#elif defined(__aarch64__)
    return true;
#else
    return false;
#endif
}

/* Reads `clock` and the ticks at the same moment: the tightest of a few tries, since any one may
 * be interrupted. */
static uint64_t read_with_ticks(clockid_t clock, int64_t *ns)
{
    uint64_t tightest = UINT64_MAX, ticks = 0;

    for (int attempt = 0; attempt < 8; attempt++) {
        uint64_t before = clock_ticks_in_order();
        int64_t reading = read_ns(clock);
        uint64_t width = clock_ticks_in_order() - before;
        if (width <= tightest) {
            tightest = width;
            ticks = before + width / 2;
            *ns = reading;
        }
    }
    return ticks;
}

static uint64_t read_monotonic_with_ticks(int64_t *ns)
{
    if (clock_uses_counter)
        return read_with_ticks(CLOCK_MONOTONIC_RAW, ns);
    *ns = read_ns(CLOCK_MONOTONIC_RAW);
    return (uint64_t)*ns;
}

void clock_start(bool force_monotonic)
{
    bool uses_counter = !force_monotonic && counter_is_trustworthy();

    /* Threads may still be reading it from an earlier session. */
    if (clock_uses_counter != uses_counter)
        clock_uses_counter = uses_counter;
    started.first_ticks = read_monotonic_with_ticks(&started.first_ns);
}

struct calibration clock_calibrate(void)
{
    struct calibration calibration = started;

    do
        calibration.last_ticks = read_monotonic_with_ticks(&calibration.last_ns);
    while (clock_uses_counter &&
           calibration.last_ns - calibration.first_ns < SHORTEST_CALIBRATION_NS);

    int64_t wall_ns = 0;
    uint64_t wall_ticks = read_with_ticks(CLOCK_REALTIME, &wall_ns);
    calibration.wall_ns =
        wall_ns - (calibrated_ns(&calibration, calibration_ns_per_tick(&calibration), wall_ticks) -
                   calibration.last_ns);
    return calibration;
}

struct steady_time_block clock_relate_steady_time(void)
{
    struct steady_time_block block = {0};

    block.wall_ns = clock_wall_ns();
    block.wall_ns -= clock_steady_ns();
    block.ticks = read_with_ticks(CLOCK_MONOTONIC, &block.steady_ns);
    block.wall_ns += block.steady_ns;
    return block;
}

uint64_t clock_identity(void)
{
    char boot[256], time_namespace[64] = "";

    file_read_text("/proc/sys/kernel/random/boot_id", boot, sizeof boot);
    if (!*boot)
        gethostname(boot, sizeof boot - 1);
    /* A time namespace shifts the monotonic clock but not the counter. */
    if (!clock_uses_counter &&
        readlink("/proc/self/ns/time", time_namespace, sizeof time_namespace - 1) < 0)
        time_namespace[0] = '\0';
    return hash_add_text(hash_add_text(clock_uses_counter, boot), time_namespace);
}
