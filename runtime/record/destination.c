#include "record/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BLANKS " \t\r\n"

/* Viewers skip it, and all that is appended can start with a comma. */
static const char array_opening[] = "[{\"ph\":\"M\",\"name\":\"rankweave_array\",\"args\":{}}";

static int copy(int source, int target)
{
    char buffer[16384];
    size_t size;

    for (uint64_t at = 0; (size = file_read(source, buffer, sizeof buffer, at)); at += size)
        if (!file_write_stream(target, buffer, size))
            return errno;
    return 0;
}

/* This kind of lock is a process's, so it also keeps out those that share the descriptor. */
static void lock_file(int fd, short type)
{
    while (fcntl(fd, F_SETLKW, &(struct flock){.l_type = type}) != 0 && errno == EINTR)
        continue;
}

/* Returns the offset just after the last byte before `end` that `set` has, or lacks, or 0. */
static uint64_t find_back(int fd, uint64_t end, const char *set, bool is_in_set, char *found)
{
    char window[512];

    for (*found = '\0'; end;) {
        size_t size = MIN(end, sizeof window);

        if (file_read(fd, window, size, end - size) != size)
            break;
        for (; size; size--, end--) {
            if ((window[size - 1] && strchr(set, window[size - 1])) == is_in_set) {
                *found = window[size - 1];
                return end;
            }
        }
    }
    return 0;
}

/* Takes off what another writer left after the last event: a comma, a bracket, or half an event.
 * Returns 0 if there is no event. */
static uint64_t end_of_events(int fd, uint64_t size)
{
    char last;
    uint64_t end = find_back(fd, size, BLANKS ",]", false, &last);

    while (end && last != '}')
        end = find_back(fd, find_back(fd, end, "\n", true, &last), BLANKS ",", false, &last);
    return end;
}

/* Whether the file is blank, or an array with nothing in it yet. */
static bool holds_nothing(const char *start, uint64_t size)
{
    size_t length = strspn(start, "\xef\xbb\xbf" BLANKS);

    if (start[length] == '[')
        length += 1 + strspn(start + length + 1, BLANKS "]");
    return length == size;
}

static bool starts_an_array_of_events(const char *start)
{
    start += strspn(start, "\xef\xbb\xbf" BLANKS);
    return *start == '[' && start[1 + strspn(start + 1, BLANKS)] == '{';
}

/* Where appending goes on, or -1 if that would wipe out what is not ours. */
static off_t place_to_append(int fd, uint64_t size)
{
    char start[256] = "";

    file_read(fd, start, sizeof start - 1, 0);
    if (holds_nothing(start, size))
        return 0;
    uint64_t end = starts_an_array_of_events(start) ? end_of_events(fd, size) : 0;
    return end ? (off_t)end : -1;
}

/* Leaves `fd` where the next event goes. `readable` is the same file, or -1. */
static int prepare_array(int fd, int readable)
{
    struct stat status;

    if (fstat(fd, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode))
        return 0;
    off_t end =
        readable >= 0 ? place_to_append(readable, (uint64_t)status.st_size) : status.st_size;
    if (end < 0)
        return EINVAL;
    if ((end < status.st_size && ftruncate(fd, end) != 0) || lseek(fd, end, SEEK_SET) < 0)
        return errno;
    return end || file_write_stream(fd, array_opening, sizeof array_opening - 1) ? 0 : errno;
}

static int append_locked(int fd, int source)
{
    char path[64];

    /* The program's descriptor may be for writing only. */
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    int readable = lseek(fd, 0, SEEK_CUR) >= 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    lock_file(fd, F_WRLCK);
    int error = prepare_array(fd, readable);
    off_t end = lseek(fd, 0, SEEK_CUR);
    if (!error && source >= 0 && (error = copy(source, fd)) && end >= 0 && ftruncate(fd, end) != 0)
        error = errno;
    lock_file(fd, F_UNLCK);
    if (readable >= 0)
        close(readable);
    return error;
}

int destination_append(const struct destination *destination, int source)
{
    struct kept_file file;

    if (!*destination->path)
        return kept_file_is_intact(&destination->file) ? append_locked(destination->file.fd, source)
                                                       : EBADF;
    int fd = file_create(destination->path);
    if (!kept_file_take(
            &file, fd < 0 && errno == EEXIST ? open(destination->path, O_WRONLY | O_CLOEXEC) : fd))
        return errno;
    int error = append_locked(file.fd, source);
    return close(file.fd) != 0 && !error ? errno : error;
}

int destination_replace(const struct destination *destination, int source)
{
    int fd = destination->file.fd;

    if (!kept_file_is_intact(&destination->file) ||
        (destination->start >= 0 &&
         (ftruncate(fd, destination->start) != 0 || lseek(fd, destination->start, SEEK_SET) < 0)))
        return errno;
    return copy(source, fd);
}

int destination_open_path(struct destination *destination)
{
    char probe[PATH_MAX];
    struct stat status;

    destination->file.fd = -1;
    if (destination->appends)
        return destination_append(destination, -1);
    /* The trace is renamed into place, which must not befall a device. */
    if (stat(destination->path, &status) == 0 && !S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    int fd =
        path_format(probe, "%s.%d", destination->path, (int)getpid()) ? file_create(probe) : -1;
    if (fd < 0)
        return errno == EEXIST ? 0 : errno;
    close(fd);
    unlink(probe);
    return 0;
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
    int flags = fcntl(fd, F_GETFL), error = 0;

    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY || fstat(fd, &status) != 0)
        return EBADF;
    if (!kept_file_take(&destination->file, fcntl(fd, F_DUPFD_CLOEXEC, 0)))
        return errno;
    /* Others may write to a standard stream, or append, meanwhile. */
    bool is_ours_alone =
        S_ISREG(status.st_mode) && !is_a_standard_stream(&status) && !(flags & O_APPEND);
    destination->start = is_ours_alone ? lseek(fd, 0, SEEK_CUR) : -1;
    if (destination->appends && S_ISREG(status.st_mode))
        error = destination_append(destination, -1);
    else if (destination->appends &&
             !file_write_stream(fd, array_opening, sizeof array_opening - 1))
        error = errno;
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
    if (destination->format && !*destination->path)
        kept_file_close(&destination->file);
    destination->format = FORMAT_NONE;
}
