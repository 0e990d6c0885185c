/* Preloaded, this makes every file under a folder named "nfs" report that it is on NFS, and aborts
 * the process if one of them is mapped. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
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
        status->f_type = 0x6969;
    return result;
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    if (fd >= 0 && is_on_nfs(fd))
        abort();
    return (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
}
