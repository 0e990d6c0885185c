#include "trace/output/permissions.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

static const char access_list[] = "system.posix_acl_access";

static bool means_no_list(int error)
{
    return error == ENODATA || error == ENOTSUP;
}

static bool copy_access_list(const char *path, int fd)
{
    ssize_t size = getxattr(path, access_list, NULL, 0);

    /* The new file may have inherited one from its folder. */
    if (size <= 0)
        return (!size || means_no_list(errno)) &&
               (fremovexattr(fd, access_list) == 0 || means_no_list(errno));
    void *list = malloc((size_t)size);
    bool copied = list && getxattr(path, access_list, list, (size_t)size) == size &&
                  fsetxattr(fd, access_list, list, (size_t)size, 0) == 0;

    free(list);
    return copied;
}

void permissions_copy(const char *path, int fd)
{
    struct stat old, new;

    if (stat(path, &old) != 0 || fstat(fd, &new) != 0)
        return;
    mode_t mode = old.st_mode & ACCESSPERMS;
    bool keeps_group = new.st_gid == old.st_gid || fchown(fd, (uid_t)-1, old.st_gid) == 0;

    /* The group's bits would then be for other people, who get no more than everyone had. */
    if (!keeps_group || !copy_access_list(path, fd))
        mode &= (mode_t)~S_IRWXG | (mode & S_IRWXO) << 3;
    fchmod(fd, mode);
    /* Only root may give a file away. */
    if (new.st_uid != old.st_uid)
        (void)!fchown(fd, old.st_uid, (gid_t)-1);
}
