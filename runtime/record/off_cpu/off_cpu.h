/* Notes for how long a thread was without its CPU. The entries into calls, their returns and the
 * first of a run of polls cut its time into stretches. Losing the CPU makes a stretch long, so only
 * the end of a long one asks the kernel. The reader works out which call a record belongs to. */
#ifndef RANKWEAVE_RECORD_OFF_CPU_OFF_CPU_H
#define RANKWEAVE_RECORD_OFF_CPU_OFF_CPU_H

#include "clock/clock.h"

enum stretch_mark {
    STRETCH_START,
    /* A thread that is seen to lose its CPU in short stretches counts from here for a while, so
     * that those losses do not pile up and go to the next long stretch. */
    LAST_READING,
    STRETCH_MARK_COUNT
};

struct stretch {
    uint64_t ticks[STRETCH_MARK_COUNT];
    enum stretch_mark counts_from;
};

/* What a thread knew at its last reading. */
struct account {
    int64_t wall_ns; /* 0 before the first */
    int64_t cpu_ns;
    int64_t sleeps;
    int64_t queued_ns;  /* as read last, plus what was lost since without sleeping */
    int64_t guessed_ns; /* lost since then with sleeping, and divided by `queued_share` */
    int64_t paid_ns;    /* when the readings so far are paid for */
    double queued_share;
    uint32_t close_readings_left;
};

extern FAST_THREAD_LOCAL struct stretch stretch PRIVATE_EXPORT(stretch);
extern FAST_THREAD_LOCAL struct account account PRIVATE_EXPORT(account);
/* No stretch is long before off_cpu_start(), or where the kernel cannot tell. */
extern int64_t long_stretch_ticks;

/* The readings may take one part in `divisor` of a thread's time. */
void off_cpu_start(int64_t divisor);

/* These keep errno, and are no cancellation points. The second returns the time after it. */
void off_cpu_record(uint64_t ticks);
uint64_t off_cpu_record_until_now(uint64_t ticks);

ALWAYS_INLINE bool reading_is_due(uint64_t ticks)
{
    return UNLIKELY((int64_t)(ticks - stretch.ticks[stretch.counts_from]) > long_stretch_ticks);
}

ALWAYS_INLINE void stretch_end_at(uint64_t ticks)
{
    if (reading_is_due(ticks))
        off_cpu_record(ticks);
    stretch.ticks[STRETCH_START] = ticks;
}

/* Returns the time, for a call that is about to begin. */
ALWAYS_INLINE uint64_t stretch_end_now(void)
{
    uint64_t ticks = clock_ticks();

    if (reading_is_due(ticks))
        ticks = off_cpu_record_until_now(ticks);
    return stretch.ticks[STRETCH_START] = ticks;
}

#endif
