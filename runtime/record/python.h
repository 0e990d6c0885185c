/* The CPython interpreter that this process was linked with, if any. */
#ifndef RANKWEAVE_RECORD_PYTHON_H
#define RANKWEAVE_RECORD_PYTHON_H

#include "cpython/frames.h"

/* The address of its evaluation loop, whatever its version. 0 if there is no interpreter. */
uint64_t python_evaluator(void) PRIVATE_EXPORT(python_evaluator);
/* Sets `python` up for direct reading. False unless there is an interpreter that we know. */
MUST_CHECK bool python_open(struct cpython *python) PRIVATE_EXPORT(python_open);

/* The calling thread's state, or 0. The thread need not hold the GIL. */
uint64_t python_own_thread(void);
/* The location of the line that the calling thread is on, or LOCATION_UNKNOWN. */
uint64_t python_own_location(void) PRIVATE_EXPORT(python_own_location);
/* The same for any of its frames. Also unknown for one that is left out. */
uint64_t python_locate_own_frame(const struct cpython *python, const struct cpython_frame *frame);

/* Tells `status` where to find the interpreter. Call this with the session lock held. */
void python_define_all(void);

#endif
