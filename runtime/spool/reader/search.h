/* Finds the spool files that the user means by a path. */
#ifndef RANKWEAVE_SPOOL_READER_SEARCH_H
#define RANKWEAVE_SPOOL_READER_SEARCH_H

#include "base/array.h"
#include "base/compiler.h"

#include <limits.h>
#include <stdint.h>

typedef ARRAY(char *) path_list;

struct run_folder {
    char path[PATH_MAX];
    int64_t written_ns; /* when its newest spool was */
    int runs;           /* how many there were to choose from; 0 if none */
};

/* The folder itself if it holds spools, else the newest of those directly in it. */
struct run_folder find_run_folder(const char *folder);

/* False when memory runs out. */
MUST_CHECK bool list_spools(const char *folder, path_list *paths);

/* `input` is a file, a run's folder, or a folder of runs, of which the newest is taken. False,
 * with a message, if it holds no spool. */
MUST_CHECK bool find_spools(const char *input, path_list *paths, bool is_quiet);

/* Copies the path. False, with a message, when memory runs out. */
MUST_CHECK bool path_list_add(path_list *paths, const char *path);
void path_list_free(path_list *paths);

#endif
