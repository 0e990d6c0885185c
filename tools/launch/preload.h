/* Arranges for a program to load our wrappers. */
#ifndef RANKWEAVE_LAUNCH_PRELOAD_H
#define RANKWEAVE_LAUNCH_PRELOAD_H

#include "base/compiler.h"

#include <limits.h>
#include <stdbool.h>

/* Finds a file that is installed beside our libraries. */
MUST_CHECK bool find_library(const char *name, char path[PATH_MAX]);
/* The same, with a message if it is not there. */
MUST_CHECK bool find_mpi_part(const char *name, char path[PATH_MAX]);

/* Adds the wrappers to LD_PRELOAD. False, with a message, if they are not where they belong. */
MUST_CHECK bool preload_wrappers(void);

/* Whether `program`, looked up as a shell would, has no dynamic linker to preload anything. */
bool is_statically_linked(const char *program);
/* After preload_wrappers(). Preloads one of our libraries; false, with a message, if it is missing.
 */
MUST_CHECK bool preload_part(const char *name);
/* After preload_wrappers(). False when memory runs out. */
MUST_CHECK bool preload_torch_hook(void);

#endif
