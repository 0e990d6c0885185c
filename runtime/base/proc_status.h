/* What a `stat` file of /proc says of a process or a thread. */
#ifndef RANKWEAVE_BASE_PROC_STATUS_H
#define RANKWEAVE_BASE_PROC_STATUS_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct proc_status {
    char name[16];
    char state; /* as ps shows it */
    uint32_t cpu;
    long parent;
    size_t thread_count;
    uint64_t start_ticks; /* since the host was booted */
    int64_t resident_bytes;
};

MUST_CHECK bool proc_status_read(int fd, struct proc_status *status);

/* All is 0 if there is no such process. */
struct proc_status proc_status_of(long pid);

#endif
