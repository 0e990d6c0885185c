/* Keeps the sampler's thread on the CPU of the thread that runs Python. Waking there for a sample,
 * it takes the CPU at once, and finds that thread's frames just as the sample left them. */
#ifndef RANKWEAVE_SOURCES_SAMPLE_ESCORT_H
#define RANKWEAVE_SOURCES_SAMPLE_ESCORT_H

#include <stdint.h>
#include <sys/types.h>

/* Tells of a sample in Python. Only the sampler's thread may call this. */
void escort_follow(pid_t thread, uint32_t cpu, uint64_t time_ns, uint64_t period_ns);
void escort_forget(void);

#endif
