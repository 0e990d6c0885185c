/* Preloaded, this makes every file under a folder named "nfs" report that it is on NFS, and aborts
 * the process if one of them is mapped. $NFS_TYPE is another magic number to report.
 *
 * With $STALL_UNTIL, a write there by a thread that also flushes, as the mirror's does, first makes
 * the file "stalled" and waits for the file of that name. It also adds a byte to the file "writes".
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

static int is_on_nfs(int fd)
{
    char link[64], target[4096] = "";

    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, target, sizeof target - 1) > 0 && strstr(target, "/nfs/");
}

int fstatfs(int fd, struct statfs *status)
{
    int result = (int)syscall(SYS_fstatfs, fd, status);

    if (result == 0 && is_on_nfs(fd))
        status->f_type = strtol(getenv("NFS_TYPE") ?: "0x6969", NULL, 0);
    return result;
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (fd >= 0 && is_on_nfs(fd))
        abort();
    return (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
}

static __thread int has_flushed;

int fdatasync(int fd)
{
    has_flushed = 1;
    return (int)syscall(SYS_fdatasync, fd);
}

static void append_byte(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0666);

    if (write(fd, "", 1) != 1 || close(fd) != 0)
        abort();
}

ssize_t pwritev(int fd, const struct iovec *parts, int count, off_t offset)
{
    if (getenv("STALL_UNTIL") && has_flushed && is_on_nfs(fd)) {
        append_byte("stalled");
        while (access(getenv("STALL_UNTIL"), F_OK) != 0)
            usleep(1000);
        append_byte("writes");
    }
    return syscall(SYS_pwritev, fd, parts, count, offset, 0);
}
