#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

bool path_format(char path[PATH_MAX], const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int length = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    if (length >= 0 && length < PATH_MAX)
        return true;
    errno = ENAMETOOLONG;
    return false;
}

void path_to_parent(char *path)
{
    char *slash = strrchr(path, '/');

    if (slash)
        slash[slash == path] = '\0';
    else if (*path)
        memcpy(path, ".", 2);
}

const char *path_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);

    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool make_parent_folders(const char *path)
{
    char folder[PATH_MAX];

    if (!path_format(folder, "%s", path))
        return false;
    for (char *slash = strchr(folder + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (access(folder, F_OK) != 0 && mkdir(folder, 0777) != 0 && errno != EEXIST)
            return false;
        *slash = '/';
    }
    return true;
}

/* If the program has closed a standard stream, what it prints must not land in our file. */
static int off_standard_streams(int fd)
{
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    return moved;
}

static int create_with_mode(const char *path, mode_t mode)
{
    /* Another process may remove a folder, still empty, right after we made it. */
    for (int attempt = 0; attempt < 4; attempt++) {
        int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (fd >= 0)
            return off_standard_streams(fd);
        if (errno != ENOENT || (!make_parent_folders(path) && errno != ENOENT))
            break;
    }
    return -1;
}

int file_create(const char *path)
{
    return create_with_mode(path, 0666);
}

int file_create_private(const char *path)
{
    return create_with_mode(path, 0600);
}

/* One that others could write to may already hold their links. */
bool folder_make_private(const char *path)
{
    struct stat status;

    if ((mkdir(path, 0700) != 0 && errno != EEXIST) || lstat(path, &status) != 0)
        return false;
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || status.st_mode & S_IWOTH) {
        errno = EEXIST;
        return false;
    }
    return !(status.st_mode & 077) || chmod(path, 0700) == 0;
}

bool file_write_parts(int fd, struct iovec *parts, int count, uint64_t offset)
{
    struct rlimit limit;
    uint64_t end = offset;

    for (int i = 0; i < count; i++)
        end += parts[i].iov_len;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && end > limit.rlim_cur) {
        errno = EFBIG;
        return false;
    }
    while (offset < end) {
        ssize_t written = pwritev(fd, parts, count, (off_t)offset);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return false;
        offset += (uint64_t)written;
        size_t done = (size_t)written;
        for (; count > 1 && done >= parts->iov_len; parts++, count--)
            done -= parts->iov_len;
        parts->iov_base = (char *)parts->iov_base + done;
        parts->iov_len -= done;
    }
    return true;
}

bool file_write(int fd, const void *data, size_t size, uint64_t offset)
{
    struct iovec part = {(void *)data, size};

    return file_write_parts(fd, &part, 1, offset);
}

size_t file_read(int fd, void *data, size_t size, uint64_t offset)
{
    size_t done = 0;

    while (done < size) {
        ssize_t got = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            break;
        done += (size_t)got;
    }
    return done;
}

size_t file_read_text(const char *path, char *text, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    size_t length = fd < 0 ? 0 : file_read(fd, text, size - 1, 0);

    text[length] = '\0';
    if (fd >= 0)
        close(fd);
    return length;
}

static bool write_all(int fd, const char *data, size_t size)
{
    while (size) {
        ssize_t written = write(fd, data, size);

        if (written < 0 && errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (written < 0 && errno != EINTR)
            return false;
        data += MAX(written, 0);
        size -= (size_t)MAX(written, 0);
    }
    return true;
}

/* SIGTTOU would stop a background job that writes to its terminal. Blocked, it is not raised. */
bool file_write_stream(int fd, const void *data, size_t size)
{
    sigset_t held, before, pending;

    sigemptyset(&held);
    sigaddset(&held, SIGPIPE);
    sigaddset(&held, SIGXFSZ);
    sigaddset(&held, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    sigpending(&pending);
    bool written = write_all(fd, data, size);
    int cause = errno, raised = cause == EPIPE ? SIGPIPE : SIGXFSZ;
    /* One that was pending before is the program's own. */
    if (!written && (cause == EPIPE || cause == EFBIG) && !sigismember(&pending, raised)) {
        sigemptyset(&held);
        sigaddset(&held, raised);
        sigtimedwait(&held, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = cause;
    return written;
}

void remove_empty_folders(char *path, int folders)
{
    do
        path_to_parent(path);
    while (folders-- > 0 && rmdir(path) == 0);
}

int file_create_temporary(void)
{
    char path[PATH_MAX];
    int fd = path_format(path, "%s/rankweave-XXXXXX", temporary_folder())
                 ? mkostemp(path, O_CLOEXEC)
                 : -1;

    if (fd >= 0)
        unlink(path);
    return off_standard_streams(fd);
}

bool kept_file_take(struct kept_file *file, int fd)
{
    struct stat status = {0};

    fd = off_standard_streams(fd);
    if (fd >= 0)
        fstat(fd, &status);
    *file = (struct kept_file){fd, status.st_dev, status.st_ino};
    return fd >= 0;
}

bool kept_file_examine(const struct kept_file *file, struct stat *status)
{
    if (fstat(file->fd, status) == 0 && status->st_dev == file->device &&
        status->st_ino == file->inode)
        return true;
    errno = EBADF;
    return false;
}

bool kept_file_is_intact(const struct kept_file *file)
{
    return kept_file_examine(file, &(struct stat){0});
}

void kept_file_close(struct kept_file *file)
{
    if (kept_file_is_intact(file))
        close(file->fd);
    file->fd = -1;
}

bool file_lock_byte(int fd, int byte, short type)
{
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};

    return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

bool file_byte_is_locked(int fd, int byte)
{
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};

    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");

    return folder && folder[0] == '/' ? folder : "/tmp";
}

const char *path_from_here(const char *path)
{
    char folder[PATH_MAX];
    size_t length = getcwd(folder, sizeof folder) ? strlen(folder) : 0;

    return length && strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1
                                                                               : path;
}
