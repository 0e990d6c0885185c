#include "trace/output/part_file.h"

#include "base/files.h"
#include "base/hash.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PART_PREFIX ".rankweave-"
#define PART_ENDING ".part"

enum {
    /* Some network file systems keep locks to one host, so a writer elsewhere gets this long. */
    LONGEST_SILENCE_S = 3600
};

/* The same for all processes that see each other's pids. */
static uint64_t own_pid_space(void)
{
    char boot[64], host[HOST_NAME_MAX + 1] = "";
    struct stat namespace = {0};

    if (!file_read_text("/proc/sys/kernel/random/boot_id", boot, sizeof boot))
        gethostname(host, sizeof host - 1);
    stat("/proc/self/ns/pid", &namespace);
    return hash_add(hash_add_text(hash_add_text(0, boot), host), namespace.st_ino);
}

bool part_file_name(const char *folder, char path[PATH_MAX])
{
    static atomic_uint count;

    return path_format(path, "%s/" PART_PREFIX "%" PRIx64 "-%d-%u" PART_ENDING, folder,
                       own_pid_space(), (int)getpid(), count++);
}

void part_file_hold(int fd)
{
    IGNORE(file_lock_byte(fd, 0, F_WRLCK));
}

static bool is_abandoned(int fd, const char *name)
{
    struct flock lock = {.l_type = F_RDLCK, .l_len = 1};
    bool has_locks = fcntl(fd, F_OFD_GETLK, &lock) == 0;
    struct stat status;
    char *rest;

    if ((has_locks && lock.l_type != F_UNLCK) || fstat(fd, &status) != 0 ||
        !S_ISREG(status.st_mode))
        return false;
    if (strtoull(name + strlen(PART_PREFIX), &rest, 16) != own_pid_space() || *rest != '-')
        return time(NULL) - status.st_mtime > LONGEST_SILENCE_S;
    /* An empty one may be about to be locked. */
    return (has_locks && status.st_size) ||
           (kill((pid_t)strtol(rest + 1, NULL, 10), 0) != 0 && errno == ESRCH);
}

void part_files_remove_abandoned(const char *folder)
{
    DIR *listing = opendir(folder);

    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *name = entry->d_name;

        if (strncmp(name, PART_PREFIX, strlen(PART_PREFIX)) != 0 ||
            !text_ends_with(name, PART_ENDING))
            continue;
        int fd = openat(dirfd(listing), name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

        if (fd < 0)
            continue;
        bool is_stray = is_abandoned(fd, name);

        /* NFS would rename a file that is still open, and not remove it. */
        close(fd);
        if (is_stray)
            unlinkat(dirfd(listing), name, 0);
    }
    closedir(listing);
}
