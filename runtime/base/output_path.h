/* What an output's name leads to: a file, which is replaced whole, or a stream, which is written
 * through. Devices, pipes and names of open descriptors, such as /dev/stdout, are streams.
 * Failures set errno. */
#ifndef RANKWEAVE_BASE_OUTPUT_PATH_H
#define RANKWEAVE_BASE_OUTPUT_PATH_H

#include "base/compiler.h"

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* A patience is how long a stream's reader may take to come, or to go on reading. */
enum {
    JOB_PATIENCE_MS = 10000,
    ENDLESS_PATIENCE = -1
};

/* An errno value that no write fails with. */
#define OVER_HALF_OF_DISK ENOBUFS

/* Follows symbolic links, also to a file that does not exist yet. A folder is refused. */
MUST_CHECK bool output_path_resolve(const char *path, char target[PATH_MAX], bool *is_stream);
bool output_path_is_stream(const char *path);

/* `target` is resolved. These fail with ETIMEDOUT when patience ends, and raise no signal. */
MUST_CHECK int output_stream_open(const char *target, int patience_ms);
MUST_CHECK bool output_stream_write(int fd, const void *data, size_t size, int patience_ms);
/* Like strerror(), in the words that our other messages use. */
const char *output_problem(int error);

/* Waits until a file or a folder is on its disk. What cannot be synced counts as done. */
MUST_CHECK bool output_sync(int fd);
bool output_sync_folder(const char *folder);

#endif
