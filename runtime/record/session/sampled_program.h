/* With --sample or --io, the program that `run` became is recorded even if it makes no event of its
 * own. */
#ifndef RANKWEAVE_RECORD_SESSION_SAMPLED_PROGRAM_H
#define RANKWEAVE_RECORD_SESSION_SAMPLED_PROGRAM_H

#include "base/compiler.h"

#include <stdbool.h>

/* Starts its session if it is to be sampled. Call it at load time. It keeps errno. */
void sampled_program_start(void) PRIVATE_EXPORT(sampled_program_start);

/* Whether a call on a file may start the session: in that program, and in the forks of a process
 * that records. */
bool sampled_program_starts_at_io(void) PRIVATE_EXPORT(sampled_program_starts_at_io);

/* For one that turns out to be a launcher: stops recording it, and deletes what was recorded. */
void sampled_program_discard(void) PRIVATE_EXPORT(sampled_program_discard);

/* For its exit: whether it has only started another program, which has written the trace. */
bool sampled_program_was_a_starter(void);

#endif
