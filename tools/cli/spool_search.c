#include "cli/spool_search.h"

#include "base/files.h"
#include "base/notice.h"
#include "base/spool_format.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static bool add_path(path_list *paths, const char *path)
{
    char *copy = strdup(path);

    if (copy && ARRAY_PUSH(*paths, copy))
        return true;
    free(copy);
    notice(OUT_OF_MEMORY);
    return false;
}

/* Names that start with a dot include the "._" companions that macOS adds to copied files. */
static const char *next_name(DIR *listing)
{
    const struct dirent *entry;

    while (listing && (entry = readdir(listing)))
        if (entry->d_name[0] != '.')
            return entry->d_name;
    return NULL;
}

/* Returns when the newest spool in the folder was written, or 0 if there is none, or -1 on
 * failure. Adds the spools to `paths` unless that is NULL. */
static int64_t scan_folder(const char *folder, path_list *paths)
{
    DIR *listing = opendir(folder);
    char path[PATH_MAX];
    struct stat status;
    int64_t newest_ns = 0;

    for (const char *name; newest_ns >= 0 && (name = next_name(listing));) {
        if (!text_ends_with(name, SPOOL_EXTENSION) || !path_format(path, "%s/%s", folder, name) ||
            stat(path, &status) != 0 || !S_ISREG(status.st_mode))
            continue;
        newest_ns = MAX(newest_ns, status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec + 1);
        if (paths && !add_path(paths, path))
            newest_ns = -1;
    }
    if (listing)
        closedir(listing);
    return newest_ns;
}

static bool find_newest_run(const char *parent, path_list *paths)
{
    DIR *listing = opendir(parent);
    char folder[PATH_MAX], newest[PATH_MAX];
    int64_t newest_ns = 0;
    int runs = 0;

    if (!listing) {
        notice("cannot read %s: %s", parent, strerror(errno));
        return false;
    }
    for (const char *name; (name = next_name(listing));) {
        int64_t written_ns =
            path_format(folder, "%s%s%s", parent, text_ends_with(parent, "/") ? "" : "/", name)
                ? scan_folder(folder, NULL)
                : 0;
        runs += written_ns > 0;
        if (written_ns > newest_ns) {
            newest_ns = written_ns;
            memcpy(newest, folder, sizeof newest);
        }
    }
    closedir(listing);
    if (!runs) {
        notice("no *" SPOOL_EXTENSION " file in %s or the folders directly in it", parent);
        return false;
    }
    if (runs > 1)
        notice("%s holds %d runs; taking the newest, %s", parent, runs, newest);
    return scan_folder(newest, paths) > 0;
}

bool find_spools(const char *input, path_list *paths)
{
    struct stat status;

    if (stat(input, &status) != 0) {
        notice("cannot read %s: %s", input, strerror(errno));
        return false;
    }
    if (!S_ISDIR(status.st_mode))
        return add_path(paths, input);
    int64_t newest_ns = scan_folder(input, paths);
    return newest_ns > 0 || (newest_ns == 0 && find_newest_run(input, paths));
}

void path_list_free(path_list *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        free(paths->items[i]);
    ARRAY_FREE(*paths);
}
