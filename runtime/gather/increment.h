/* Follows a growing spool, and writes the program's own events as they are finished: for draining
 * them, and for appending to a file that other processes share. So they have the system's pid and
 * thread ids, and times of CLOCK_MONOTONIC. */
#ifndef RANKWEAVE_GATHER_INCREMENT_H
#define RANKWEAVE_GATHER_INCREMENT_H

#include "base/compiler.h"
#include "modules/gather_module.h"

/* Starts after what the spool says is drained. The descriptor stays the caller's. May be NULL. */
MUST_CHECK struct increment *increment_open(int spool_fd);
bool increment_is_alive(const struct increment *increment);
/* Writes JSON events, each with a comma before it, to an empty file. Once the process has finished
 * or died, they include the spans that it left open. Returns 0 or an errno value. */
int increment_write(struct increment *increment, int output_fd, bool describes_process);
/* Marks all that was written as drained. */
void increment_confirm(struct increment *increment, block_definer *define);
void increment_free(struct increment *increment);

#endif
