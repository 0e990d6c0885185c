/* Hidden names for files that are still being written. A name tells whose it is, and the writer
 * holds a lock, so that others can remove what a dead writer has left. Failures set errno. */
#ifndef RANKWEAVE_TRACE_OUTPUT_PART_FILE_H
#define RANKWEAVE_TRACE_OUTPUT_PART_FILE_H

#include "base/compiler.h"

#include <limits.h>
#include <stdbool.h>

/* Gives a path in the folder that no other live process would choose. */
MUST_CHECK bool part_file_name(const char *folder, char path[PATH_MAX]);

/* Marks the file as in use until it is closed. Call it before the first write. */
void part_file_hold(int fd);

/* Makes an empty folder of such a name, and any that lead to it. After a failure `path` is "". */
MUST_CHECK bool part_folder_make(const char *folder, char path[PATH_MAX]);
/* With all that is in it. */
void part_folder_remove(const char *path);

void part_files_remove_abandoned(const char *folder);

#endif
