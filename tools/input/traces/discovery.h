/* Finds the trace files in a folder. */
#ifndef RANKWEAVE_INPUT_TRACES_DISCOVERY_H
#define RANKWEAVE_INPUT_TRACES_DISCOVERY_H

#include "base/compiler.h"
#include "spool/reader/search.h"

/* Adds those in the folder or, if there are none, in the folders directly in it. What is named like
 * merged output counts only if there is nothing else. `profile_id` may be NULL.
 * False when memory runs out. */
MUST_CHECK bool find_traces(const char *folder, const char *profile_id, path_list *paths);

#endif
