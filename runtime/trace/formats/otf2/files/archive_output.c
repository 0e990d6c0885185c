#include "trace/formats/otf2/files/archive_output.h"

#include "base/files.h"
#include "base/output_path.h"
#include "base/settings.h"
#include "trace/output/part_file.h"
#include "trace/output/permissions.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct folder_contents {
    uint64_t files, size;
    char stranger[NAME_MAX + 1]; /* an entry that is no file of a location, or "" */
};

static bool look_into(const char *folder, struct folder_contents *contents)
{
    DIR *listing = opendir(folder);
    struct stat status;

    *contents = (struct folder_contents){0};
    if (!listing)
        return false;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
            continue;
        contents->files++;
        if (is_name_of_location_file(entry->d_name) &&
            fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode))
            contents->size += (uint64_t)status.st_size;
        else
            snprintf(contents->stranger, sizeof contents->stranger, "%s", entry->d_name);
    }
    closedir(listing);
    return true;
}

static bool refuse(const char *path, const char *what, char error[ERROR_SIZE])
{
    snprintf(error, ERROR_SIZE,
             "the archive would replace %s, %.400s; put a new name after -o, or remove that first",
             path, what);
    return false;
}

bool archive_may_be_written(const char *anchor, char error[ERROR_SIZE])
{
    static const char unrelated[] = "which is not part of an archive that merge has written";
    struct archive_paths paths;
    struct folder_contents contents;
    struct stat status;
    char what[NAME_MAX + 32];

    if (!archive_paths_of(anchor, &paths) ||
        strspn(path_file_name(anchor), ".") >
            strlen(path_file_name(anchor)) - sizeof OTF2_ENDING + 1) {
        snprintf(error, ERROR_SIZE, "an archive cannot be named %s", anchor);
        return false;
    }
    enum anchor_kind kind = anchor_kind_of(anchor);

    if (kind == FOREIGN_ANCHOR)
        return refuse(anchor, "a trace that no merge has written", error);
    if (lstat(anchor, &status) == 0 && S_ISLNK(status.st_mode))
        return refuse(anchor, "which is a link", error);
    if (lstat(anchor, &status) == 0 && (!S_ISREG(status.st_mode) || (!kind && status.st_size)))
        return refuse(anchor, unrelated, error);
    if (lstat(paths.definitions, &status) == 0 && (!S_ISREG(status.st_mode) || !kind))
        return refuse(paths.definitions, unrelated, error);
    if (lstat(paths.folder, &status) != 0)
        return true;
    if (!S_ISDIR(status.st_mode) || !look_into(paths.folder, &contents) ||
        (!kind && contents.files))
        return refuse(paths.folder, unrelated, error);
    snprintf(what, sizeof what, "which also holds %s", contents.stranger);
    return !*contents.stranger || refuse(paths.folder, what, error);
}

static bool name_failure(const struct archive_output *output, char error[ERROR_SIZE])
{
    snprintf(error, ERROR_SIZE, "cannot write %s: %s", output->target.anchor,
             output_problem(errno));
    return false;
}

bool archive_output_open(struct archive_output *output, const char *anchor, char error[ERROR_SIZE])
{
    char folder[PATH_MAX];

    *output->draft_folder = '\0';
    if (!archive_may_be_written(anchor, error) || !archive_paths_of(anchor, &output->target))
        return false;
    path_format(folder, "%s%s", strchr(anchor, '/') ? "" : "./", anchor);
    path_to_parent(folder);
    part_files_remove_abandoned(folder);
    return part_folder_make(folder, output->draft_folder) || name_failure(output, error);
}

static bool paths_in_draft(const struct archive_output *output, const char *name,
                           struct archive_paths *paths)
{
    char anchor[PATH_MAX];

    return path_format(anchor, "%s/%s" OTF2_ENDING, output->draft_folder, name) &&
           archive_paths_of(anchor, paths);
}

/* Returns its size. */
static uint64_t inherit_permissions(const char *path, const char *replaced)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status = {0};

    if (fd < 0)
        return 0;
    permissions_copy(replaced, fd);
    fstat(fd, &status);
    close(fd);
    return (uint64_t)status.st_size;
}

bool archive_output_commit(struct archive_output *output, uint64_t *size, char error[ERROR_SIZE])
{
    const struct archive_paths *target = &output->target;
    struct archive_paths draft, old;
    struct folder_contents contents;

    if (!archive_may_be_written(target->anchor, error))
        return false;
    if (!paths_in_draft(output, DRAFT_ARCHIVE_NAME, &draft) ||
        !paths_in_draft(output, "old", &old) || !look_into(draft.folder, &contents))
        return name_failure(output, error);
    inherit_permissions(draft.folder, target->folder);
    *size = contents.size + inherit_permissions(draft.anchor, target->anchor) +
            inherit_permissions(draft.definitions, target->definitions);

    /* The anchor goes first and comes last, so that no reader meets a mixture. */
    const char *const moves[][2] = {{target->anchor, old.anchor},
                                    {target->definitions, old.definitions},
                                    {target->folder, old.folder},
                                    {draft.folder, target->folder},
                                    {draft.definitions, target->definitions},
                                    {draft.anchor, target->anchor}};

    for (size_t i = 0; i < COUNT_OF(moves); i++) {
        if (rename(moves[i][0], moves[i][1]) == 0 || (errno == ENOENT && i < COUNT_OF(moves) / 2))
            continue;
        name_failure(output, error);
        while (i--)
            rename(moves[i][1], moves[i][0]);
        return false;
    }
    return true;
}

void archive_output_close(struct archive_output *output)
{
    if (*output->draft_folder)
        part_folder_remove(output->draft_folder);
}
