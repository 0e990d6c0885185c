/* What /proc and the CPU clocks say of this process and its threads. It needs no perf events. */
#ifndef RANKWEAVE_SOURCES_SAMPLE_PROC_H
#define RANKWEAVE_SOURCES_SAMPLE_PROC_H

#include "base/array.h"
#include "base/proc_status.h"

#include <stdint.h>
#include <sys/types.h>

typedef ARRAY(pid_t) thread_ids;

/* The first keeps its file open until proc_close(). */
MUST_CHECK bool proc_read_process(struct proc_status *status);
MUST_CHECK bool proc_read_thread(pid_t thread, struct proc_status *status);
MUST_CHECK bool proc_list_threads(thread_ids *ids);
void proc_close(void);

/* Negative unless it is a thread of this process. */
int64_t proc_thread_cpu_ns(pid_t thread);
/* Of all threads but the calling one. */
int64_t proc_others_cpu_ns(void);

#endif
