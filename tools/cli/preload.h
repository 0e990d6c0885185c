/* Arranges for a program to load our wrappers. */
#ifndef RANKWEAVE_CLI_PRELOAD_H
#define RANKWEAVE_CLI_PRELOAD_H

#include <stdbool.h>

/* Adds the wrappers to LD_PRELOAD. False, with a message, if they are not where they belong. */
bool preload_wrappers(void);

/* Whether `program`, looked up as a shell would, has no dynamic linker to preload anything. */
bool is_statically_linked(const char *program);

#endif
