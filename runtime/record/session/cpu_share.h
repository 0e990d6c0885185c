/* Where the kernel lets a rank's leading thread run, and how much it did run. It costs a few system
 * calls at each end of the run, needs no perf events, and goes into the facts. */
#ifndef RANKWEAVE_RECORD_SESSION_CPU_SHARE_H
#define RANKWEAVE_RECORD_SESSION_CPU_SHARE_H

#include "base/compiler.h"

/* Measures the calling thread from now on, in place of any other. */
void cpu_share_begin(void) PRIVATE_EXPORT(cpu_share_begin);
/* The same with the session lock held, while recording. */
void cpu_share_begin_locked(void);
/* Any thread may call it. Only the first call after a begin counts. */
void cpu_share_end(void) PRIVATE_EXPORT(cpu_share_end);

#endif
