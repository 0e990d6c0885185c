/* A team of threads. */
#ifndef RANKWEAVE_TRACE_THREAD_TEAM_H
#define RANKWEAVE_TRACE_THREAD_TEAM_H

#include "trace/team.h"

#include <stdbool.h>

enum {
    THREAD_LIMIT = 32
};

/* As many as there are cores for us, but no more than there are tasks. */
int32_t useful_threads(size_t tasks);

/* Runs `work` once for each of `shape->size` members; member 0 on the calling thread. False, with
 * no work done, if the threads cannot be started. */
bool thread_team_run(const struct team *shape, void (*work)(struct team *, void *), void *context);

#endif
