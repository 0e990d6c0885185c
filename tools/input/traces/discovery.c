#include "input/traces/discovery.h"

#include "base/files.h"
#include "base/hash.h"
#include "base/map.h"
#include "input/traces/authorship.h"
#include "input/traces/trace_file.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

/* JAX writes this beside the host's trace, with the same events. */
#define JAX_COPY "perfetto_trace.json.gz"

struct trace_search {
    const char *profile_id;
    bool wants_merged;
    path_list *paths;
    bool has_trace;
    struct map seen_folders; /* links may form a circle */
};

/* The second is what ROCm's profiler makes of the files of all ranks. */
static bool is_merged_name(const char *name)
{
    return !strncmp(name, "merged-", strlen("merged-")) || !strcmp(name, "merged" PROTO_ENDING);
}

static bool is_wanted(const struct trace_search *search, const char *path)
{
    const char *name = base_name(path);

    return has_trace_ending(name) && is_merged_name(name) == search->wants_merged &&
           (!search->profile_id || name_has_profile_id(name, search->profile_id)) &&
           (!text_ends_with(name, PROTO_ENDING) || recognise_file(path).format == FORMAT_PERFETTO);
}

/* Settings and results must not hide the traces below them, but a broken trace must. */
static bool add_file(struct trace_search *search, const char *path)
{
    search->has_trace = search->has_trace || strstr(base_name(path), ".trace.") ||
                        authorship_of(path) != OTHER_JSON;
    return path_list_add(search->paths, path);
}

static bool add_folder(struct trace_search *search, const char *path, const struct stat *status,
                       path_list *folders)
{
    uint64_t *visits =
        map_insert(&search->seen_folders, hash_add(hash_add(0, status->st_dev), status->st_ino));

    return visits && ((*visits)++ || path_list_add(folders, path));
}

/* A broken link counts as a file, so that it gets named as unreadable. `folders` may be NULL. */
static bool scan(struct trace_search *search, const char *folder, path_list *folders)
{
    DIR *listing = opendir(folder);
    char path[PATH_MAX], copy[PATH_MAX] = "";
    bool scanned = true, has_original = false;

    for (const struct dirent *entry; scanned && listing && (entry = readdir(listing));) {
        struct stat status;

        if (entry->d_name[0] == '.' ||
            !path_format(path, "%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/",
                         entry->d_name))
            continue;
        if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
            scanned = !folders || add_folder(search, path, &status, folders);
        } else if (is_wanted(search, path)) {
            has_original |= text_ends_with(path, ".trace.json.gz");
            if (!strcmp(entry->d_name, JAX_COPY))
                memcpy(copy, path, sizeof copy);
            else
                scanned = add_file(search, path);
        }
    }
    if (listing)
        closedir(listing);
    return scanned && (!*copy || has_original || add_file(search, copy));
}

/* Replaces the folders by those in them. */
static bool scan_level(struct trace_search *search, path_list *folders)
{
    path_list below = {0};
    bool scanned = true;

    for (size_t i = 0; scanned && i < folders->count; i++)
        scanned = scan(search, folders->items[i], &below);
    path_list_free(folders);
    *folders = below;
    return scanned;
}

bool find_traces(const char *folder, const char *profile_id, path_list *paths)
{
    struct trace_search search = {profile_id, .paths = paths};
    path_list folders = {0};
    struct stat status = {0};

    IGNORE(stat(folder, &status));
    bool scanned = add_folder(&search, folder, &status, &folders);

    for (int depth = 0; scanned && !search.has_trace && depth <= TRACE_SEARCH_DEPTH; depth++) {
        scanned = scan_level(&search, &folders);
        search.wants_merged = depth == 1 && !search.has_trace && !profile_id;
        scanned = scanned && (!search.wants_merged || scan(&search, folder, NULL));
        search.wants_merged = false;
    }
    path_list_free(&folders);
    map_free(&search.seen_folders);
    return scanned;
}
