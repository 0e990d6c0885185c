/* Starts the sampler, if the settings ask for it. Call these without the session lock. They keep
 * errno. */
#ifndef RANKWEAVE_RECORD_SAMPLING_H
#define RANKWEAVE_RECORD_SAMPLING_H

#include "base/compiler.h"

#include <stdbool.h>

/* For a session that has started, or whose settings have changed. */
void sampling_start(void);

/* The program that `run` became may never record an event, so its session starts as it loads. */
void sampling_start_for_program(void) PRIVATE_EXPORT(sampling_start_for_program);

/* At the exit of that program. If it has only launched another one, which has written the trace,
 * this ends the session, deletes the spool and returns true. */
bool sampling_yield_to_child(void) PRIVATE_EXPORT(sampling_yield_to_child);

#endif
