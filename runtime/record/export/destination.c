#include "record/export/destination.h"

#include "record/export/open_array.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    COPY_SIZE = 64 << 10
};

/* A descriptor that the program gave us blocks as the program has set it up to. */
static int patience_ms(const struct destination *destination)
{
    return *destination->path && output_path_is_stream(destination->path) ? JOB_PATIENCE_MS
                                                                          : ENDLESS_PATIENCE;
}

static int copy(int source, int target, int patience)
{
    char *buffer = malloc(COPY_SIZE);
    struct stat status = {0};
    int error = !buffer ? ENOMEM : fstat(source, &status) != 0 ? errno : 0;

    for (uint64_t at = 0; !error && at < (uint64_t)status.st_size; at += COPY_SIZE) {
        size_t size = MIN((uint64_t)status.st_size - at, COPY_SIZE);

        if (file_read(source, buffer, size, at) != size)
            error = EIO;
        else if (!output_stream_write(target, buffer, size, patience))
            error = errno;
    }
    free(buffer);
    return error;
}

static int open_array_in(int fd, int patience)
{
    return output_stream_write(fd, ARRAY_OPENING, strlen(ARRAY_OPENING), patience) ? 0 : errno;
}

/* This kind of lock is a process's, so it also keeps out those that share the descriptor. */
static void lock_file(int fd, short type)
{
    while (fcntl(fd, F_SETLKW, &(struct flock){.l_type = type}) != 0 && errno == EINTR)
        continue;
}

/* Leaves `fd` where the next event goes. `readable` is the same file, or -1. */
static int prepare_array(int fd, int readable)
{
    struct stat status;

    if (fstat(fd, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode))
        return 0;
    uint64_t end = (uint64_t)status.st_size;
    int error = readable >= 0 ? open_array_find_end(readable, &end) : 0;

    if (error)
        return error;
    if (((off_t)end < status.st_size && ftruncate(fd, (off_t)end) != 0) ||
        lseek(fd, (off_t)end, SEEK_SET) < 0)
        return errno;
    return end ? 0 : open_array_in(fd, ENDLESS_PATIENCE);
}

static int append_locked(int fd, int source, int patience)
{
    char path[64];

    /* The program's descriptor may be for writing only. */
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    int readable = lseek(fd, 0, SEEK_CUR) >= 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    lock_file(fd, F_WRLCK);
    int error = prepare_array(fd, readable);
    off_t end = lseek(fd, 0, SEEK_CUR);
    if (!error && source >= 0) {
        /* The spool gives these events up once they are appended. */
        error = copy(source, fd, patience) ?: output_sync(fd) ? 0 : errno;
        if (error && end >= 0 && ftruncate(fd, end) != 0 && errno != EINVAL)
            error = errno;
    }
    lock_file(fd, F_UNLCK);
    if (readable >= 0)
        close(readable);
    return error;
}

static int open_to_append(const char *path)
{
    char target[PATH_MAX];
    bool is_stream;

    if (!output_path_resolve(path, target, &is_stream))
        return -1;
    if (is_stream)
        return output_stream_open(target, JOB_PATIENCE_MS);
    int fd = file_create(target);

    if (fd < 0)
        return errno == EEXIST ? open(target, O_WRONLY | O_CLOEXEC) : -1;
    path_to_parent(target);
    output_sync_folder(target);
    return fd;
}

int destination_append(const struct destination *destination, int source)
{
    struct kept_file file;

    if (kept_file_is_intact(&destination->file))
        return append_locked(destination->file.fd, source, patience_ms(destination));
    if (!*destination->path)
        return EBADF;
    if (!kept_file_take(&file, open_to_append(destination->path)))
        return errno;
    int error = append_locked(file.fd, source, patience_ms(destination));
    return close(file.fd) != 0 && !error ? errno : error;
}

int destination_replace(const struct destination *destination, int source)
{
    int fd = destination->file.fd;

    if (!kept_file_is_intact(&destination->file) ||
        (destination->start >= 0 &&
         (ftruncate(fd, destination->start) != 0 || lseek(fd, destination->start, SEEK_SET) < 0)))
        return errno;
    return copy(source, fd, ENDLESS_PATIENCE) ?: output_sync(fd) ? 0 : errno;
}

static int start_array(const struct destination *destination)
{
    struct stat status;

    return kept_file_examine(&destination->file, &status) && !S_ISREG(status.st_mode)
               ? open_array_in(destination->file.fd, patience_ms(destination))
               : destination_append(destination, -1);
}

static int check_path(const char *path)
{
    char probe[PATH_MAX];
    bool is_stream;

    if (!output_path_resolve(path, probe, &is_stream))
        return errno;
    if (is_stream)
        return 0;
    size_t length = strlen(probe);

    snprintf(probe + length, sizeof probe - length, ".%d", (int)getpid());
    int fd = file_create(probe);
    if (fd < 0)
        return errno == EEXIST ? 0 : errno;
    close(fd);
    unlink(probe);
    return 0;
}

int destination_open_path(struct destination *destination)
{
    destination->file.fd = -1;
    if (!destination->appends)
        return check_path(destination->path);
    /* A pipe stays open, since its reader would take a close for the end. */
    if (output_path_is_stream(destination->path) &&
        !kept_file_take(&destination->file, open_to_append(destination->path)))
        return errno;
    int error = start_array(destination);

    if (error)
        kept_file_close(&destination->file);
    return error;
}

static bool is_a_standard_stream(const struct stat *file)
{
    struct stat stream;

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fstat(fd, &stream) == 0 && stream.st_dev == file->st_dev &&
            stream.st_ino == file->st_ino)
            return true;
    return false;
}

int destination_open_fd(struct destination *destination, int fd)
{
    struct stat status;
    int flags = fcntl(fd, F_GETFL);

    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY || fstat(fd, &status) != 0)
        return EBADF;
    if (!kept_file_take(&destination->file, fcntl(fd, F_DUPFD_CLOEXEC, 0)))
        return errno;
    /* Others may write to a standard stream, or append, meanwhile. */
    bool is_ours_alone =
        S_ISREG(status.st_mode) && !is_a_standard_stream(&status) && !(flags & O_APPEND);
    destination->start = is_ours_alone ? lseek(fd, 0, SEEK_CUR) : -1;
    int error = destination->appends ? start_array(destination) : 0;
    if (error)
        destination_close(destination);
    return error;
}

void destination_stamp(const struct destination *destination, char stamp[STAMP_SIZE])
{
    struct stat status;

    *stamp = '\0';
    if ((*destination->path ? stat(destination->path, &status)
                            : fstat(destination->file.fd, &status)) == 0)
        snprintf(stamp, STAMP_SIZE, "%llu %lld %lld.%ld", (unsigned long long)status.st_ino,
                 (long long)status.st_size, (long long)status.st_mtim.tv_sec,
                 status.st_mtim.tv_nsec);
}

void destination_close(struct destination *destination)
{
    if (destination->format)
        kept_file_close(&destination->file);
    destination->format = FORMAT_NONE;
}
