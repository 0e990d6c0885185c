/* Writes what the sampler sees into its thread's ring. Times are on the kernel's clock, and must
 * come in order. */
#ifndef RANKWEAVE_SOURCES_SAMPLE_JOURNAL_H
#define RANKWEAVE_SOURCES_SAMPLE_JOURNAL_H

#include "spool/format/sample_format.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* What has been written of one thread. */
struct journal_thread {
    pid_t id;
    char name[16];
    enum sampler_kind state;
    uint32_t cpu;
    uint64_t stack_chunk; /* 1 more than the chunk that has its last sample */
    size_t depth;
    uint64_t stack[SAMPLE_DEPTH_LIMIT];
};

struct sample {
    uint32_t cpu_ns;
    unsigned counters;
    const uint64_t *counts; /* by counter */
    const uint64_t *stack;  /* locations, innermost first */
    size_t depth;
};

/* Takes the id of the thread that will write. */
void journal_open(pid_t writer, bool has_events);
void journal_close(void);
/* In a forked child. */
void journal_forget(void);

/* Relates the kernel's clock to the ticks anew, and returns what it reads. */
uint64_t journal_now(void);
/* Changes whenever earlier records have come to lie in another chunk. */
uint64_t journal_chunk(void);

void journal_name(const struct journal_thread *thread, uint64_t time_ns);
void journal_state(struct journal_thread *thread, uint64_t time_ns, enum sampler_kind state,
                   uint32_t cpu);
void journal_sample(struct journal_thread *thread, uint64_t time_ns, const struct sample *sample);
void journal_usage(uint64_t time_ns, struct usage_tail usage);
void journal_count_lost(uint64_t count);

#endif
