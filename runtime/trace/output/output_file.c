#include "trace/output/output_file.h"

#include "base/files.h"
#include "base/output_path.h"
#include "base/settings.h"
#include "trace/output/part_file.h"
#include "trace/output/permissions.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    PART_NAME_ATTEMPTS = 100,
    WRITE_BACK_SIZE = 8 << 20
};

struct output_file {
    struct output_rules rules;
    int fd;
    bool is_stream;
    uint64_t size, size_limit, written_back;
    char descriptor_link[48]; /* by which a file with no name gets one, or "" */
    char path[PATH_MAX];
    char target[PATH_MAX]; /* where the path's links lead */
    char folder[PATH_MAX]; /* of the target */
    char part[PATH_MAX];   /* its name until it is committed, or "" */
};

static int patience_ms(const struct output_file *file)
{
    return file->rules.waits_for_reader ? ENDLESS_PATIENCE : JOB_PATIENCE_MS;
}

static bool take_descriptor(struct output_file *file, int fd)
{
    struct kept_file kept;
    bool taken = kept_file_take(&kept, fd);

    file->fd = kept.fd;
    return taken;
}

/* The kernel frees such a file when its writer dies. NFS has none, among others. */
static bool create_nameless(struct output_file *file, mode_t mode)
{
    if (!take_descriptor(file, open(file->folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode)))
        return false;
    snprintf(file->descriptor_link, sizeof file->descriptor_link, "/proc/thread-self/fd/%d",
             file->fd);
    if (access(file->descriptor_link, F_OK) == 0)
        return true;
    *file->descriptor_link = '\0';
    close(file->fd);
    file->fd = -1;
    return false;
}

static bool link_nameless(const struct output_file *file, const char *path)
{
    return linkat(AT_FDCWD, file->descriptor_link, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

/* Creates the file under a hidden name, or gives a nameless one such a name. */
static bool become_part(struct output_file *file, mode_t mode)
{
    part_files_remove_abandoned(file->folder);
    for (int i = 0; i < PART_NAME_ATTEMPTS && part_file_name(file->folder, file->part); i++) {
        if (*file->descriptor_link
                ? link_nameless(file, file->part)
                : take_descriptor(file,
                                  open(file->part, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)))
            return true;
        if (errno != EEXIST)
            break;
    }
    *file->part = '\0';
    return false;
}

static bool make_folder(struct output_file *file)
{
    /* Creating "." fails, but only after the folders that lead to it have been made. */
    bool made = path_format(file->part, "%s/.", file->folder) && file_create(file->part) < 0 &&
                (errno == EEXIST || errno == EISDIR);

    *file->part = '\0';
    return made;
}

static bool create(struct output_file *file)
{
    struct statvfs disk;
    struct stat old;
    bool replaces = !file->rules.keeps_existing && stat(file->target, &old) == 0;
    mode_t mode = replaces ? old.st_mode & (S_IRUSR | S_IWUSR) : DEFFILEMODE;

    memcpy(file->folder, file->target, PATH_MAX);
    path_to_parent(file->folder);
    if ((access(file->folder, F_OK) != 0 && !make_folder(file)) ||
        (!create_nameless(file, mode) && !become_part(file, mode)))
        return false;
    part_file_hold(file->fd);
    bool is_bounded = !file->rules.may_fill_disk && fstatvfs(file->fd, &disk) == 0 && disk.f_blocks;
    file->size_limit = is_bounded ? (uint64_t)disk.f_bavail * disk.f_frsize / 2 : UINT64_MAX;
    return true;
}

static bool open_target(struct output_file *file)
{
    /* Whatever has the name, be it a link or a pipe, makes it a taken one. */
    if (file->rules.keeps_existing)
        memcpy(file->target, file->path, PATH_MAX);
    else if (!output_path_resolve(file->path, file->target, &file->is_stream))
        return false;
    return file->is_stream ? (file->fd = output_stream_open(file->target, patience_ms(file))) >= 0
                           : create(file);
}

struct output_file *output_file_open(const char *path, struct output_rules rules)
{
    struct output_file *file = calloc(1, sizeof *file);

    if (!file)
        return NULL;
    file->rules = rules;
    file->fd = -1;
    if (path_format(file->path, "%s", path) && open_target(file))
        return file;
    output_file_close(file);
    return NULL;
}

bool output_file_append(struct output_file *file, const void *bytes, size_t size)
{
    if (file->is_stream)
        return output_stream_write(file->fd, bytes, size, patience_ms(file));
    if (file->size + size > file->size_limit) {
        errno = OVER_HALF_OF_DISK;
        return false;
    }
    if (!file_write(file->fd, bytes, size, file->size))
        return false;
    file->size += size;
    /* The disk works while we encode, which leaves little for the sync to wait for. */
    if (!file->rules.skips_sync && file->size - file->written_back >= WRITE_BACK_SIZE) {
        sync_file_range(file->fd, (off_t)file->written_back, WRITE_BACK_SIZE,
                        SYNC_FILE_RANGE_WRITE);
        file->written_back += WRITE_BACK_SIZE;
    }
    return true;
}

static bool rename_part(struct output_file *file, const char *path)
{
    if (rename(file->part, path) != 0)
        return false;
    *file->part = '\0';
    return true;
}

/* Fails with EEXIST if the name is taken, even by a writer that comes at the same moment. */
static bool take_name(struct output_file *file, const char *path)
{
    if (*file->descriptor_link)
        return link_nameless(file, path);
    if (link(file->part, path) == 0) {
        unlink(file->part);
        *file->part = '\0';
        return true;
    }
    /* Where there are no hard links, an empty file holds the name for a moment. */
    int holder = errno == EEXIST ? -1 : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (holder < 0)
        return false;
    close(holder);
    if (rename_part(file, path))
        return true;
    int cause = errno;

    unlink(path);
    errno = cause;
    return false;
}

static int stem_size(const char *path)
{
    static const char infix[] = ".trace";
    const char *ending;

    format_of_name(path, &ending);
    size_t size = strlen(path) - strlen(ending);
    bool has_infix =
        size >= strlen(infix) && !strncmp(path + size - strlen(infix), infix, strlen(infix));

    return (int)(has_infix ? size - strlen(infix) : size);
}

static bool take_first_free_name(struct output_file *file)
{
    const char *first = file->target;
    int stem = stem_size(first);

    for (unsigned number = 2; !take_name(file, file->path); number++)
        if (errno != EEXIST ||
            !path_format(file->path, "%.*s-%u%s", stem, first, number, first + stem))
            return false;
    return true;
}

static bool replace_target(struct output_file *file)
{
    if (*file->descriptor_link && link_nameless(file, file->target))
        return true;
    /* Only a rename replaces in one step, and it needs a name to start from. */
    return (*file->part || (errno == EEXIST && become_part(file, 0))) &&
           rename_part(file, file->target);
}

/* A network file system may report a full disk only at a close. That of a copy keeps our lock. */
static bool is_written(const struct output_file *file)
{
    if (!file->rules.skips_sync)
        return output_sync(file->fd);
    int copy = fcntl(file->fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

    return copy >= 0 && close(copy) == 0;
}

bool output_file_commit(struct output_file *file)
{
    if (file->is_stream)
        return is_written(file);
    if (!file->rules.keeps_existing)
        permissions_copy(file->target, file->fd);
    if (!is_written(file) ||
        !(file->rules.keeps_existing ? take_first_free_name(file) : replace_target(file)))
        return false;
    return file->rules.skips_sync || output_sync_folder(file->folder);
}

const char *output_file_path(const struct output_file *file)
{
    return file->path;
}

void output_file_close(struct output_file *file)
{
    int cause = errno;

    if (!file)
        return;
    if (file->fd >= 0)
        close(file->fd);
    if (*file->part)
        unlink(file->part);
    free(file);
    errno = cause;
}
