/* A team of threads. */
#ifndef RANKWEAVE_TRACE_TEAM_THREAD_TEAM_H
#define RANKWEAVE_TRACE_TEAM_THREAD_TEAM_H

#include "base/compiler.h"
#include "trace/team/team.h"

#include <stdbool.h>

/* Runs `work` once for each of `shape->size` members; member 0 on the calling thread. False, with
 * no work done, if the threads cannot be started. */
MUST_CHECK bool thread_team_run(const struct team *shape, void (*work)(struct team *, void *),
                                void *context);

#endif
