/* File operations that are safe inside someone else's process. Failures set errno. */
#ifndef RANKWEAVE_BASE_FILES_H
#define RANKWEAVE_BASE_FILES_H

#include "base/compiler.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/uio.h>

/* False, with ENAMETOOLONG, if the result does not fit. */
bool path_format(char path[PATH_MAX], const char *format, ...) PRINTF_LIKE(2);

/* Cuts the last component off, in place. */
void path_to_parent(char *path);

/* Its last component. */
const char *path_file_name(const char *path);

bool text_ends_with(const char *text, const char *suffix);

MUST_CHECK bool make_parent_folders(const char *path);
/* Creates the folders that lead to `path`, then the file, which must not exist. */
MUST_CHECK int file_create(const char *path);
/* The same, for its owner alone. */
MUST_CHECK int file_create_private(const char *path);

/* Makes sure that this is a folder of ours that nobody else can enter. EEXIST if the name is taken
 * by anything else. */
MUST_CHECK bool folder_make_private(const char *path);

/* Writes all of it or fails. Reports EFBIG rather than let the kernel raise SIGXFSZ. */
MUST_CHECK bool file_write_parts(int fd, struct iovec *parts, int count, uint64_t offset);
MUST_CHECK bool file_write(int fd, const void *data, size_t size, uint64_t offset);

/* Returns how much was read: less than `size` at the end of the file or on an error. */
size_t file_read(int fd, void *data, size_t size, uint64_t offset);

/* The same at the current position of a file, pipe or socket. It raises no SIGPIPE either. */
MUST_CHECK bool file_write_stream(int fd, const void *data, size_t size);

/* Reads the start of a small file as a string, which is empty on failure. Returns its size. */
size_t file_read_text(const char *path, char *text, size_t size);

/* Locks one byte for this open file, without waiting. `type` is F_RDLCK, F_WRLCK or F_UNLCK. */
MUST_CHECK bool file_lock_byte(int fd, int byte, short type);

/* Whether anyone else holds a write lock on it. */
bool file_byte_is_locked(int fd, int byte);

/* Removes up to `folders` of those that enclose `path`, as far as they are empty. Cuts `path`. */
void remove_empty_folders(char *path, int folders);

/* An empty file with no name, in the temporary folder, or -1. */
MUST_CHECK int file_create_temporary(void);

/* A descriptor that we keep while the program runs, which may close it and reuse its number. */
struct kept_file {
    int fd; /* -1 when closed */
    dev_t device;
    ino_t inode;
};

/* Takes `fd` over, which may be -1, and keeps it off the standard streams. */
MUST_CHECK bool kept_file_take(struct kept_file *file, int fd);
bool kept_file_is_intact(const struct kept_file *file);
/* The same, and gives its status. */
bool kept_file_examine(const struct kept_file *file, struct stat *status);
void kept_file_close(struct kept_file *file);

static inline int64_t file_changed_ns(const struct stat *status)
{
    return (int64_t)((uint64_t)status->st_mtim.tv_sec * 1000000000 +
                     (uint64_t)status->st_mtim.tv_nsec);
}

/* $TMPDIR, or /tmp. */
const char *temporary_folder(void);
/* The end of `path`, if that leads to it from the current folder; else all of it. */
const char *path_from_here(const char *path);

#endif
