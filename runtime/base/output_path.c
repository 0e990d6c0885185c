#include "base/output_path.h"

#include "base/files.h"
#include "base/notice.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    LINK_LIMIT = 40, /* the kernel's */
    READER_CHECK_MS = 10
};

/* A link in /proc leads to an open file, and its text only describes that. */
static bool stands_for_descriptor(const struct stat *link)
{
    struct stat proc;

    return lstat("/proc/self", &proc) == 0 && proc.st_dev == link->st_dev;
}

/* The link's text is read into the room after its path, which spares the stack a second buffer. */
static bool follow_link(char path[PATH_MAX])
{
    size_t used = strlen(path) + 1;
    char *text = path + used;
    ssize_t length = readlink(path, text, PATH_MAX - used);

    if (length < 0)
        return false;
    if ((size_t)length == PATH_MAX - used) {
        errno = ENAMETOOLONG;
        return false;
    }
    text[length] = '\0';
    memmove(*text == '/' ? path : (char *)path_file_name(path), text, (size_t)length + 1);
    return true;
}

bool output_path_resolve(const char *path, char target[PATH_MAX], bool *is_stream)
{
    struct stat status;

    *is_stream = false;
    /* The kernel goes first, since it may refuse a link that another user has planted. */
    if ((stat(path, &status) != 0 && errno != ENOENT) || !path_format(target, "%s", path))
        return false;
    for (int links = 0; links <= LINK_LIMIT; links++) {
        if (lstat(target, &status) != 0)
            return errno == ENOENT;
        if (S_ISDIR(status.st_mode)) {
            errno = EISDIR;
            return false;
        }
        if (!S_ISLNK(status.st_mode) || stands_for_descriptor(&status)) {
            *is_stream = !S_ISREG(status.st_mode);
            return true;
        }
        if (!follow_link(target))
            return false;
    }
    errno = ELOOP;
    return false;
}

bool output_path_is_stream(const char *path)
{
    char target[PATH_MAX];
    bool is_stream;

    return output_path_resolve(path, target, &is_stream) && is_stream;
}

/* The descriptor of this process that `target` names, or -1. */
static int own_descriptor(const char *target, const struct stat *named)
{
    char *end;
    long number = strtol(path_file_name(target), &end, 10);
    struct stat link, own;

    return !*end && lstat(target, &link) == 0 && S_ISLNK(link.st_mode) &&
                   fstat((int)number, &own) == 0 && own.st_dev == named->st_dev &&
                   own.st_ino == named->st_ino
               ? (int)number
               : -1;
}

static int64_t steady_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool has_patience_left(int64_t since_ms, int patience_ms)
{
    if (patience_ms == ENDLESS_PATIENCE || steady_ms() - since_ms < patience_ms)
        return true;
    errno = ETIMEDOUT;
    return false;
}

static int open_when_read(const char *target, const struct stat *status, int patience_ms)
{
    int flags =
        O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | (S_ISREG(status->st_mode) ? O_APPEND : 0);

    for (int64_t since_ms = steady_ms();; poll(NULL, 0, READER_CHECK_MS)) {
        int fd = open(target, flags);

        if (fd >= 0 || errno != ENXIO || !S_ISFIFO(status->st_mode) ||
            !has_patience_left(since_ms, patience_ms))
            return fd;
    }
}

int output_stream_open(const char *target, int patience_ms)
{
    struct kept_file file;
    struct stat status;

    if (stat(target, &status) != 0)
        return -1;
    /* Opened anew, a file would lose its position, and a socket would refuse. */
    int own = own_descriptor(target, &status);
    IGNORE(kept_file_take(&file, own >= 0 ? fcntl(own, F_DUPFD_CLOEXEC, 0)
                                          : open_when_read(target, &status, patience_ms)));
    return file.fd;
}

static bool wait_for_room(int fd, int patience_ms)
{
    int64_t since_ms = steady_ms();

    while (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, patience_ms) <= 0)
        if (!has_patience_left(since_ms, patience_ms))
            return false;
    return true;
}

bool output_stream_write(int fd, const void *data, size_t size, int patience_ms)
{
    if (patience_ms == ENDLESS_PATIENCE)
        return file_write_stream(fd, data, size);
    /* A pipe that has room takes this much without blocking. */
    for (size_t at = 0; at < size; at += PIPE_BUF)
        if (!wait_for_room(fd, patience_ms) ||
            !file_write_stream(fd, (const char *)data + at, MIN(size - at, PIPE_BUF)))
            return false;
    return true;
}

const char *output_problem(int error)
{
    if (error == ENOMEM)
        return OUT_OF_MEMORY;
    if (error == OVER_HALF_OF_DISK)
        return "No space left: it would take more than half of what is free on its disk";
    return error == ETIMEDOUT ? "timed out waiting for it to be read" : strerror(error);
}

bool output_sync(int fd)
{
    while (fsync(fd) != 0)
        if (errno != EINTR)
            return errno == EINVAL || errno == ENOTSUP || errno == ENOSYS;
    return true;
}

bool output_sync_folder(const char *folder)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0)
        return errno == EACCES;
    bool synced = output_sync(fd);
    int cause = errno;

    close(fd);
    errno = cause;
    return synced;
}
