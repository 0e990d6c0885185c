/* The calls that give a descriptor another meaning, and are not recorded. Those that make pipes and
 * sockets are among them, since a file may have been closed by a bare system call. */
#include "sources/io/descriptors.h"
#include "sources/io/interposing.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/types.h>

#define MAKES_ONE(name, parameters, ...)                   \
    WRAPPER(int, name, parameters)                         \
    {                                                      \
        return descriptor_forget(NEXT(name)(__VA_ARGS__)); \
    }

MAKES_ONE(dup, (int fd), fd)
MAKES_ONE(dup2, (int fd, int copy), fd, copy)
MAKES_ONE(dup3, (int fd, int copy, int flags), fd, copy, flags)
MAKES_ONE(socket, (int domain, int type, int protocol), domain, type, protocol)
MAKES_ONE(accept, (int fd, void *address, void *size), fd, address, size)
MAKES_ONE(accept4, (int fd, void *address, void *size, int flags), fd, address, size, flags)
MAKES_ONE(eventfd, (unsigned count, int flags), count, flags)

#define MAKES_TWO(name, parameters, ...)           \
    WRAPPER(int, name, parameters)                 \
    {                                              \
        int result = NEXT(name)(__VA_ARGS__);      \
                                                   \
        for (int i = 0; result == 0 && i < 2; i++) \
            descriptor_forget(pair[i]);            \
        return result;                             \
    }

MAKES_TWO(pipe, (int pair[2]), pair)
MAKES_TWO(pipe2, (int pair[2], int flags), pair, flags)
MAKES_TWO(socketpair, (int domain, int type, int protocol, int pair[2]), domain, type, protocol,
          pair)

/* Whatever the third argument is, it travels in a register. libc takes it in the same way. */
#define CONTROLS(name)                                                                      \
    WRAPPER(int, name, (int fd, int command, ...))                                          \
    {                                                                                       \
        va_list rest;                                                                       \
                                                                                            \
        va_start(rest, command);                                                            \
        void *argument = va_arg(rest, void *);                                              \
        va_end(rest);                                                                       \
        int result = NEXT(name)(fd, command, argument);                                     \
                                                                                            \
        return command == F_DUPFD || command == F_DUPFD_CLOEXEC ? descriptor_forget(result) \
                                                                : result;                   \
    }

CONTROLS(fcntl)
CONTROLS(fcntl64)

WRAPPER(int, shm_open, (const char *name, int flags, mode_t mode))
{
    return descriptor_ignore(NEXT(shm_open)(name, flags, mode));
}

WRAPPER(int, fcloseall, (void))
{
    descriptors_forget(0, UINT_MAX);
    return NEXT(fcloseall)();
}

/* A program may look for these, and must not find them where libc has none. */
#if __GLIBC_PREREQ(2, 34)
WRAPPER(int, close_range, (unsigned first, unsigned last, int flags))
{
    descriptors_forget(first, last);
    return NEXT(close_range)(first, last, flags);
}

WRAPPER(void, closefrom, (int first))
{
    descriptors_forget((unsigned)MAX(first, 0), UINT_MAX);
    NEXT(closefrom)(first);
}
#endif
