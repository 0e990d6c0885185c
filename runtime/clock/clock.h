/* The clock that stamps events: the CPU's cycle counter where it is trustworthy, else
 * CLOCK_MONOTONIC_RAW. Either way its unit is called a tick. */
#ifndef RANKWEAVE_CLOCK_CLOCK_H
#define RANKWEAVE_CLOCK_CLOCK_H

#include "base/compiler.h"
#include "spool/format/spool_format.h"

#include <stdbool.h>
#include <stdint.h>

extern bool clock_uses_counter PRIVATE_EXPORT(clock_uses_counter);

uint64_t clock_monotonic_ns(void) PRIVATE_EXPORT(clock_monotonic_ns);

ALWAYS_INLINE uint64_t clock_counter(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return 0;
#endif
}

ALWAYS_INLINE uint64_t clock_ticks(void)
{
    return LIKELY(clock_uses_counter) ? clock_counter() : clock_monotonic_ns();
}

/* A reading that the CPU cannot take early or late, for measuring the clock itself. */
uint64_t clock_ticks_in_order(void) PRIVATE_EXPORT(clock_ticks_in_order);

int64_t clock_wall_ns(void) PRIVATE_EXPORT(clock_wall_ns);
/* CLOCK_MONOTONIC, which programs read. */
int64_t clock_steady_ns(void);
struct steady_time_block clock_relate_steady_time(void);

/* Picks the clock and takes the first reading of its calibration. */
void clock_start(bool force_monotonic);

/* The longer ago clock_start() was, the more exact the rate. */
struct calibration clock_calibrate(void) PRIVATE_EXPORT(clock_calibrate);

/* Equal in two processes exactly when they read the same clock. */
uint64_t clock_identity(void) PRIVATE_EXPORT(clock_identity);

#endif
