/* Preloaded, this raises SIGUSR1 while a full ring is being drained. */
#include <signal.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

ssize_t pwritev(int fd, const struct iovec *parts, int count, off_t offset)
{
    if (count >= 3 && parts[2].iov_len >= 60000)
        raise(SIGUSR1);
    return syscall(SYS_pwritev, fd, parts, count, offset, 0);
}
