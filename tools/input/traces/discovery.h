/* Finds the trace files in a folder. */
#ifndef RANKWEAVE_INPUT_TRACES_DISCOVERY_H
#define RANKWEAVE_INPUT_TRACES_DISCOVERY_H

#include "base/compiler.h"
#include "spool/reader/search.h"

enum {
    TRACE_SEARCH_DEPTH = 5
};

/* Adds those of the first level of folders that has any, along with what is only named like a trace
 * up to there. What is named like merged output counts only if there is nothing else in the folder
 * or directly below it. `profile_id` may be NULL. False when memory runs out. */
MUST_CHECK bool find_traces(const char *folder, const char *profile_id, path_list *paths);

#endif
