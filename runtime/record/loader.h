/* Keeps us from hanging in the dynamic loader after a fork. A child does not get the loader's lock
 * back from a thread that held it at the fork, and would wait for it for ever. */
#ifndef RANKWEAVE_RECORD_LOADER_H
#define RANKWEAVE_RECORD_LOADER_H

#include "base/compiler.h"

#include <stdbool.h>

/* Forks, and what lies between these two, wait for each other. After false, keep out of the loader,
 * and do not leave. They keep errno. */
MUST_CHECK bool loader_enter(void);
void loader_leave(void);

/* NULL, or why this process must not load a library. */
const char *loader_problem(void);

#endif
