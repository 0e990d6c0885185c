#include "spool/reader/search.h"

#include "base/files.h"
#include "base/notice.h"
#include "spool/format/spool_format.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool path_list_add(path_list *paths, const char *path)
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
        if (paths && !path_list_add(paths, path))
            newest_ns = -1;
    }
    if (listing)
        closedir(listing);
    return newest_ns;
}

struct run_folder find_run_folder(const char *folder)
{
    struct run_folder newest = {.written_ns = scan_folder(folder, NULL)};
    char path[PATH_MAX];

    if (newest.written_ns) {
        newest.runs = path_format(newest.path, "%s", folder);
        return newest;
    }
    DIR *listing = opendir(folder);
    for (const char *name; (name = next_name(listing));) {
        if (!path_format(path, "%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name))
            continue;
        int64_t written_ns = scan_folder(path, NULL);
        newest.runs += written_ns > 0;
        if (written_ns > newest.written_ns) {
            newest.written_ns = written_ns;
            memcpy(newest.path, path, sizeof path);
        }
    }
    if (listing)
        closedir(listing);
    return newest;
}

bool list_spools(const char *folder, path_list *paths)
{
    return scan_folder(folder, paths) >= 0;
}

bool find_spools(const char *input, path_list *paths, bool is_quiet)
{
    struct stat status;

    if (stat(input, &status) != 0 || access(input, R_OK) != 0) {
        notice("cannot read %s: %s", input, strerror(errno));
        return false;
    }
    if (!S_ISDIR(status.st_mode))
        return path_list_add(paths, input);
    struct run_folder run = find_run_folder(input);
    if (!run.runs)
        notice("no *" SPOOL_EXTENSION " file in %s or the folders directly in it", input);
    if (run.runs > 1 && !is_quiet)
        notice("%s holds %d runs; taking the newest, %s", input, run.runs, run.path);
    return run.runs && list_spools(run.path, paths);
}

void path_list_free(path_list *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        free(paths->items[i]);
    ARRAY_FREE(*paths);
}
