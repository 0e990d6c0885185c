/* Preloaded, this kills the process $DIE_AFTER_BYTES into the draining of its third full ring. */
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

ssize_t pwritev(int fd, const struct iovec *parts, int count, off_t offset)
{
    static int drains;

    if (count < 3 || parts[2].iov_len < 60000 || ++drains < 3)
        return syscall(SYS_pwritev, fd, parts, count, offset, 0);
    for (size_t left = strtoul(getenv("DIE_AFTER_BYTES"), NULL, 10); left; parts++) {
        size_t size = left < parts->iov_len ? left : parts->iov_len;
        offset += pwrite(fd, parts->iov_base, size, offset);
        left -= size;
    }
    return raise(SIGKILL);
}
