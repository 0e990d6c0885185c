/* Records PyTorch's communication in the records of MPI calls. Each operation is a request: one
 * call starts it, and another completes it. */
#ifndef RANKWEAVE_SOURCES_TORCH_CALLS_H
#define RANKWEAVE_SOURCES_TORCH_CALLS_H

#include "sources/torch/passing_on.h"

#include <stdint.h>

/* Gives what the first word of the call's record holds. `form` is a name in the table in calls.c.
 */
uint32_t call_site(const char *name, const char *form, int only_enqueues, const char *function,
                   const char *file, uint32_t line) FOR_PYTHON(call_site);
/* Returns its number in the spool. `runs` has three numbers for each struct rank_run. */
uint32_t define_group(uint64_t id, const char *name, const int32_t *runs, uint32_t run_count,
                      int32_t own_rank) FOR_PYTHON(define_group);

/* Returns the time. A collective has its number in `tag`. */
uint64_t enter(uint32_t site, uint32_t group, int32_t peer, int32_t tag);
/* `bytes` is negative if it is not known, and `request` is 0 if the call has started none. */
void leave(int64_t bytes, uint32_t request);
void fail(void) FOR_PYTHON(fail);

/* These lie between the entry and the return. */
void wait_on(uint32_t request);
void complete(uint32_t request, int32_t peer, int32_t tag, int64_t bytes);
void release(uint32_t request) FOR_PYTHON(release);

void note_failed_poll(uint32_t site, uint32_t request);

/* Shows it on a track of its own. An `end_ticks` of 0 is now. */
void add_operation(const char *name, const char *track, uint64_t group_id, uint64_t start_ticks,
                   uint64_t end_ticks, int64_t ordinal, int64_t bytes);

#endif
