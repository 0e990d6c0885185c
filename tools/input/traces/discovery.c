#include "input/traces/discovery.h"

#include "base/files.h"
#include "input/traces/file_name.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

struct trace_search {
    const char *profile_id;
    bool takes_merged;
    path_list *paths;
};

static bool is_wanted(const struct trace_search *search, const char *path)
{
    const char *name = base_name(path);

    return has_trace_ending(name) &&
           (search->takes_merged || strncmp(name, "merged-", strlen("merged-")) != 0) &&
           (!search->profile_id || name_has_profile_id(name, search->profile_id));
}

/* A broken link counts as a file, so that it gets named as unreadable. `folders` may be NULL. */
static bool scan(const struct trace_search *search, const char *folder, path_list *folders)
{
    DIR *listing = opendir(folder);
    char path[PATH_MAX];
    bool scanned = true;

    for (const struct dirent *entry; scanned && listing && (entry = readdir(listing));) {
        struct stat status;

        if (entry->d_name[0] == '.' ||
            !path_format(path, "%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/",
                         entry->d_name))
            continue;
        if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
            scanned = !folders || path_list_add(folders, path);
        else if (is_wanted(search, path))
            scanned = path_list_add(search->paths, path);
    }
    if (listing)
        closedir(listing);
    return scanned;
}

bool find_traces(const char *folder, const char *profile_id, path_list *paths)
{
    struct trace_search search = {profile_id, false, paths};
    size_t known = paths->count;
    path_list folders = {0};
    bool scanned = scan(&search, folder, &folders), looks_deeper = paths->count == known;

    for (size_t i = 0; scanned && looks_deeper && i < folders.count; i++)
        scanned = scan(&search, folders.items[i], NULL);
    path_list_free(&folders);
    search.takes_merged = true;
    return scanned && (paths->count > known || profile_id || scan(&search, folder, NULL));
}
