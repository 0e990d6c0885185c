/* Finds the spool files that the user means by a path. */
#ifndef RANKWEAVE_CLI_SPOOL_SEARCH_H
#define RANKWEAVE_CLI_SPOOL_SEARCH_H

#include "base/array.h"

typedef ARRAY(char *) path_list;

/* `input` is a spool file, a run's folder, or a folder of runs, of which the newest is taken.
 * False, with a message, if it holds none. */
bool find_spools(const char *input, path_list *paths);

void path_list_free(path_list *paths);

#endif
