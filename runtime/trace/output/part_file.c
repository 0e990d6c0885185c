#include "trace/output/part_file.h"

#include "base/files.h"
#include "base/hash.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PART_PREFIX ".rankweave-"
#define PART_ENDING ".part"

enum {
    /* Some network file systems keep locks to one host, so a writer elsewhere gets this long. */
    LONGEST_SILENCE_S = 3600,
    FOLDERS_OPEN_AT_ONCE = 4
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

bool part_folder_make(const char *folder, char path[PATH_MAX])
{
    if (part_file_name(folder, path) && make_parent_folders(path) && mkdir(path, 0700) == 0)
        return true;
    *path = '\0';
    return false;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

void part_folder_remove(const char *path)
{
    nftw(path, remove_entry, FOLDERS_OPEN_AT_ONCE, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static bool is_abandoned(int fd, const char *name)
{
    struct flock lock = {.l_type = F_RDLCK, .l_len = 1};
    bool has_locks = fcntl(fd, F_OFD_GETLK, &lock) == 0;
    struct stat status;
    char *rest;

    if ((has_locks && lock.l_type != F_UNLCK) || fstat(fd, &status) != 0 ||
        !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        return false;
    /* A folder has no lock, and its time does not tell when it was last written in. */
    bool is_file = S_ISREG(status.st_mode);

    if (strtoull(name + strlen(PART_PREFIX), &rest, 16) != own_pid_space() || *rest != '-')
        return is_file && time(NULL) - status.st_mtime > LONGEST_SILENCE_S;
    /* An empty one may be about to be locked. */
    return (is_file && has_locks && status.st_size) ||
           (kill((pid_t)strtol(rest + 1, NULL, 10), 0) != 0 && errno == ESRCH);
}

void part_files_remove_abandoned(const char *folder)
{
    DIR *listing = opendir(folder);
    char path[PATH_MAX];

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
        if (is_stray && unlinkat(dirfd(listing), name, 0) != 0 && errno == EISDIR &&
            path_format(path, "%s/%s", folder, name))
            part_folder_remove(path);
    }
    closedir(listing);
}
