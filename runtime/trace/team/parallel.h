/* Spreads independent tasks over the cores. */
#ifndef RANKWEAVE_TRACE_TEAM_PARALLEL_H
#define RANKWEAVE_TRACE_TEAM_PARALLEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    THREAD_LIMIT = 32
};

/* As many as there are cores for us, but no more than there are tasks. */
int32_t useful_threads(size_t tasks);

/* How many further cores there are for each of those threads. */
int32_t spare_cores_per_thread(size_t tasks);

/* Calls `work` once for each index. `worker` is below THREAD_LIMIT, and no two calls with the same
 * one run at once. False if any call was. */
bool for_each_in_parallel(size_t count, bool (*work)(void *context, size_t index, size_t worker),
                          void *context);

#endif
