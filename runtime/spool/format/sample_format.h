/* What the sampler writes into its ring: notes of type NOTE_SAMPLER, in order of time, each stamped
 * with the time at which it happened. In place of details they have a tail of plain bytes. */
#ifndef RANKWEAVE_SPOOL_FORMAT_SAMPLE_FORMAT_H
#define RANKWEAVE_SPOOL_FORMAT_SAMPLE_FORMAT_H

#include <stdint.h>

/* Readers find the ring by this. */
#define SAMPLER_THREAD_NAME "rankweave-perf"

/* Names and states are repeated in each chunk, since a flight recorder loses the older ones. */
enum sampler_kind {
    SAMPLER_UNSEEN, /* this and the next three: the thread's state from now on */
    SAMPLER_RUNNING,
    SAMPLER_PREEMPTED,
    SAMPLER_BLOCKED,
    SAMPLER_NAME,   /* the tail is the thread's name */
    SAMPLER_SAMPLE, /* 64 bits for each counter in `counters`, then for each new location */
    SAMPLER_USAGE   /* struct usage_tail */
};

enum counter {
    COUNTER_CYCLES, /* the hardware's come in pairs, whose ratio is of interest */
    COUNTER_INSTRUCTIONS,
    COUNTER_CACHE_REFERENCES,
    COUNTER_CACHE_MISSES,
    COUNTER_BRANCHES,
    COUNTER_BRANCH_MISSES,
    COUNTER_PAGE_FAULTS,
    COUNTER_TASK_CLOCK,
    COUNTER_COUNT
};

static inline const char *counter_name(unsigned counter)
{
    static const char *const names[COUNTER_COUNT] = {
        "cycles",   "instructions",  "cache_references", "cache_misses",
        "branches", "branch_misses", "page_faults",      "task_clock_ns"};

    return names[counter];
}

enum {
    SAMPLE_DEPTH_LIMIT = 240,
    /* Locations in no image, which stand for frames that we cannot see. */
    LOCATION_TRUNCATED = 1,
    LOCATION_KERNEL = 2
};

/* A stack's locations come outermost first. It begins with `shared` of those of the thread's
 * previous sample, which is in the same chunk. */
struct sampler_record {
    uint32_t kind_and_type;
    int32_t thread; /* the system's id */
    uint32_t value; /* running: the CPU; a sample: the nanoseconds that it stands for */
    uint16_t shared;
    uint16_t counters; /* a bit for each */
};

/* Either is negative if it was not measured. */
struct usage_tail {
    int64_t cpu_permille; /* of one CPU, since the previous one */
    int64_t resident_bytes;
};

#endif
