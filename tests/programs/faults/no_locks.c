/* Preloaded, this refuses all locks on files, as Lustre does when it is mounted with noflock. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

int fcntl(int fd, int command, ...)
{
    va_list arguments;

    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (command != F_GETLK && command != F_SETLK && command != F_SETLKW && command != F_OFD_GETLK &&
        command != F_OFD_SETLK)
        return (int)syscall(SYS_fcntl, fd, command, argument);
    errno = ENOSYS;
    return -1;
}
