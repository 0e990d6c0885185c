/* The paths that a spool defines for files. */
#ifndef RANKWEAVE_SPOOL_READER_FILE_PATHS_H
#define RANKWEAVE_SPOOL_READER_FILE_PATHS_H

#include "base/string_table.h"

/* A zeroed one is empty. */
struct file_paths {
    struct string_table texts;
    struct map of_files, of_comms; /* the numbers of their texts */
};

/* Takes the payload of a BLOCK_FILE, followed by a NUL. False when memory runs out. */
MUST_CHECK bool file_paths_add(struct file_paths *paths, const char *payload);

/* NULL if there is none. */
const char *file_path_of_file(const struct file_paths *paths, uint32_t file);
const char *file_path_of_comm(const struct file_paths *paths, uint32_t comm);

void file_paths_free(struct file_paths *paths);

#endif
