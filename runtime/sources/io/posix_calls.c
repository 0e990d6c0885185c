/* The wrappers of calls on descriptors. */
#include "sources/io/file_calls.h"
#include "sources/io/interposing.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/uio.h>

/* Opening and closing. */

#define OPENS(name, function, parameters, ...)                                     \
    WRAPPER(int, name, parameters)                                                 \
    {                                                                              \
        uint64_t start_ticks = file_open_begin();                                  \
                                                                                   \
        return file_open_end(start_ticks, IO_##function, NEXT(name)(__VA_ARGS__)); \
    }

#define OPENS_WITH_MODE(name, function, parameters, ...)                                    \
    WRAPPER(int, name, parameters)                                                          \
    {                                                                                       \
        va_list rest;                                                                       \
                                                                                            \
        va_start(rest, flags);                                                              \
        mode_t mode =                                                                       \
            flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0; \
        va_end(rest);                                                                       \
        uint64_t start_ticks = file_open_begin();                                           \
                                                                                            \
        return file_open_end(start_ticks, IO_##function, NEXT(name)(__VA_ARGS__, mode));    \
    }

/* clang-format off */
#define OPENING_CALLS(bits) \
    OPENS_WITH_MODE(open##bits, open, (const char *path, int flags, ...), path, flags) \
    OPENS_WITH_MODE(openat##bits, openat, (int at, const char *path, int flags, ...), \
                    at, path, flags) \
    OPENS(__open##bits##_2, open, (const char *path, int flags), path, flags) \
    OPENS(__openat##bits##_2, openat, (int at, const char *path, int flags), at, path, flags) \
    OPENS(creat##bits, creat, (const char *path, mode_t mode), path, mode) \
    OPENS(mkstemp##bits, mkstemp, (char *path), path) \
    OPENS(mkostemp##bits, mkstemp, (char *path, int flags), path, flags) \
    OPENS(mkstemps##bits, mkstemp, (char *path, int suffix), path, suffix) \
    OPENS(mkostemps##bits, mkstemp, (char *path, int suffix, int flags), path, suffix, flags)
/* clang-format on */

OPENING_CALLS()
OPENING_CALLS(64)

WRAPPER(int, close, (int fd))
{
    struct file_call call = file_call_begin(descriptor_closing(fd));
    int result = NEXT(close)(fd);

    file_call_end(call, IO_close, outcome_of(result));
    return result;
}

/* Calls on one descriptor, `fd`. */

#define ON_FD(type, name, function, outcome, parameters, ...)         \
    WRAPPER(type, name, parameters)                                   \
    {                                                                 \
        struct file_call call = file_call_begin(descriptor_file(fd)); \
        type result = NEXT(name)(__VA_ARGS__);                        \
                                                                      \
        file_call_end(call, IO_##function, outcome_of(outcome));      \
        return result;                                                \
    }

#define MOVES(name, function, ...) ON_FD(ssize_t, name, function, result, __VA_ARGS__)
/* posix_fallocate() returns its error. */
#define ACTS(name, function, ...) ON_FD(int, name, function, result ? -1 : 0, __VA_ARGS__)

MOVES(read, read, (int fd, void *data, size_t size), fd, data, size)
MOVES(__read_chk, read, (int fd, void *data, size_t size, size_t room), fd, data, size, room)
MOVES(write, write, (int fd, const void *data, size_t size), fd, data, size)
MOVES(readv, readv, (int fd, const struct iovec *parts, int count), fd, parts, count)
MOVES(writev, writev, (int fd, const struct iovec *parts, int count), fd, parts, count)
ACTS(fsync, fsync, (int fd), fd)
ACTS(fdatasync, fdatasync, (int fd), fd)
ACTS(sync_file_range, sync_file_range, (int fd, off64_t at, off64_t size, unsigned flags), fd, at,
     size, flags)
ACTS(flock, flock, (int fd, int operation), fd, operation)

/* clang-format off */
#define CALLS_WITH_OFFSETS(bits, offset, second_version) \
    MOVES(pread##bits, pread, (int fd, void *data, size_t size, offset at), fd, data, size, at) \
    MOVES(__pread##bits##_chk, pread, (int fd, void *data, size_t size, offset at, size_t room), \
          fd, data, size, at, room) \
    MOVES(pwrite##bits, pwrite, (int fd, const void *data, size_t size, offset at), \
          fd, data, size, at) \
    MOVES(preadv##bits, preadv, (int fd, const void *parts, int count, offset at), \
          fd, parts, count, at) \
    MOVES(pwritev##bits, pwritev, (int fd, const void *parts, int count, offset at), \
          fd, parts, count, at) \
    MOVES(preadv##second_version, preadv, \
          (int fd, const void *parts, int count, offset at, int flags), \
          fd, parts, count, at, flags) \
    MOVES(pwritev##second_version, pwritev, \
          (int fd, const void *parts, int count, offset at, int flags), \
          fd, parts, count, at, flags) \
    ACTS(ftruncate##bits, ftruncate, (int fd, offset size), fd, size) \
    ACTS(fallocate##bits, fallocate, (int fd, int mode, offset at, offset size), \
         fd, mode, at, size) \
    ACTS(posix_fallocate##bits, fallocate, (int fd, offset at, offset size), fd, at, size)
/* clang-format on */

CALLS_WITH_OFFSETS(, off_t, 2)
CALLS_WITH_OFFSETS(64, off64_t, 64v2)

ON_FD(int, vdprintf, dprintf, result, (int fd, const char *format, va_list values), fd, format,
      values)
ON_FD(int, __vdprintf_chk, dprintf, result, (int fd, int flag, const char *format, va_list values),
      fd, flag, format, values)

LONE_WRAPPER(int, dprintf, (int fd, const char *format, ...))
{
    RETURN_WITH_VALUES(wrap_vdprintf(fd, format, values));
}

LONE_WRAPPER(int, __dprintf_chk, (int fd, int flag, const char *format, ...))
{
    RETURN_WITH_VALUES(wrap___vdprintf_chk(fd, flag, format, values));
}

/* Copying. The time goes to the file that is written, if there is one. */

#define COPIES(name, function, parameters, ...)                                     \
    WRAPPER(ssize_t, name, parameters)                                              \
    {                                                                               \
        uint32_t source = descriptor_file(from);                                    \
        struct file_call writing = file_call_begin(descriptor_file(to));            \
        struct file_call reading =                                                  \
            writing.file ? (struct file_call){source, 0} : file_call_begin(source); \
        ssize_t result = NEXT(name)(__VA_ARGS__);                                   \
                                                                                    \
        file_call_end(writing, IO_##function##_to, outcome_of(result));             \
        file_call_end(reading, IO_##function##_from, outcome_of(result));           \
        return result;                                                              \
    }

COPIES(sendfile, sendfile, (int to, int from, void *at, size_t size), to, from, at, size)
COPIES(sendfile64, sendfile, (int to, int from, void *at, size_t size), to, from, at, size)
COPIES(copy_file_range, copy_file_range,
       (int from, void *from_at, int to, void *to_at, size_t size, unsigned flags), from, from_at,
       to, to_at, size, flags)
COPIES(splice, splice, (int from, void *from_at, int to, void *to_at, size_t size, unsigned flags),
       from, from_at, to, to_at, size, flags)
