/* Preloaded, this simulates a file system that lacks what $DISK_LACKS names: "nameless" files, hard
 * "links", "locks". With $STOP_IN_OUTPUT the process stops after its first write to the output.
 * With $SHOW_SYNCS it prints each sync and each removal of a spool. $FAIL_SYNC fails the syncs. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static int lacks(const char *feature, int error)
{
    if (!strstr(getenv("DISK_LACKS") ?: "", feature))
        return 0;
    errno = error;
    return 1;
}

int open(const char *path, int flags, ...)
{
    va_list rest;

    va_start(rest, flags);
    mode_t mode = va_arg(rest, mode_t);
    va_end(rest);
    if ((flags & O_TMPFILE) == O_TMPFILE && lacks("nameless", EOPNOTSUPP))
        return -1;
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

int link(const char *from, const char *to)
{
    return lacks("links", EPERM) ? -1 : linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int fcntl(int fd, int command, ...)
{
    va_list rest;

    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if ((command == F_OFD_SETLK || command == F_OFD_GETLK) && lacks("locks", ENOLCK))
        return -1;
    return (int)syscall(SYS_fcntl, fd, command, argument);
}

ssize_t pwritev(int fd, const struct iovec *parts, int count, off_t offset)
{
    ssize_t written = syscall(SYS_pwritev, fd, parts, count, offset, 0);

    /* Spools and temporary files are also read. */
    if (getenv("STOP_IN_OUTPUT") && !offset && (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY)
        raise(SIGSTOP);
    return written;
}

int fsync(int fd)
{
    struct stat status;

    if (getenv("SHOW_SYNCS") && fstat(fd, &status) == 0)
        fprintf(stderr, "%s\n", S_ISDIR(status.st_mode) ? "folder synced" : "file synced");
    errno = EIO;
    return getenv("FAIL_SYNC") ? -1 : (int)syscall(SYS_fsync, fd);
}

int unlink(const char *path)
{
    if (getenv("SHOW_SYNCS") && strstr(path, ".rwspool"))
        fputs("spool removed\n", stderr);
    return unlinkat(AT_FDCWD, path, 0);
}
