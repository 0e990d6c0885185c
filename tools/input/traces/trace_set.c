#include "input/traces/trace_set.h"

#include "base/hash.h"
#include "base/map.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

struct trace_file *trace_set_add(struct trace_set *set, const char *path, bool was_named)
{
    struct trace_file *file = malloc(sizeof *file);

    set->holds_output |= is_same_file(set->options.output_path, path);
    if (file) {
        *file = (struct trace_file){
            .path = strdup(path), .fd = -1, .was_named = was_named, .name = file_name_parse(path)};
        if (file->path && ARRAY_PUSH(set->files, file))
            return file;
        trace_file_free(file);
    }
    notice(OUT_OF_MEMORY);
    return NULL;
}

void trace_set_drop(struct trace_set *set,
                    bool (*is_unwanted)(const struct trace_set *, const struct trace_file *))
{
    size_t kept = 0;

    /* The test may look at other files, so all stay valid until the end. */
    for (size_t i = 0; i < set->files.count; i++) {
        struct trace_file *file = set->files.items[i];

        if (is_unwanted(set, file))
            continue;
        set->files.items[i] = set->files.items[kept];
        set->files.items[kept++] = file;
    }
    while (set->files.count > kept)
        trace_file_free(set->files.items[--set->files.count]);
}

static int compare_paths(const void *a, const void *b)
{
    return strverscmp((*(struct trace_file *const *)a)->path,
                      (*(struct trace_file *const *)b)->path);
}

/* A file may be named twice, or be in a folder under two names. */
static bool drop_repeats(struct trace_set *set)
{
    struct map seen = {0};
    size_t kept = 0;

    if (!map_reserve(&seen, set->files.count))
        return out_of_memory();
    qsort(set->files.items, set->files.count, sizeof *set->files.items, compare_paths);
    FOR_EACH_FILE (set, file) {
        struct stat status;
        uint64_t *count =
            stat(file->path, &status) == 0
                ? map_insert(&seen, hash_add(hash_add(0, status.st_dev), status.st_ino))
                : NULL;

        if (count && (*count)++)
            trace_file_free(file);
        else
            set->files.items[kept++] = file;
    }
    set->files.count = kept;
    map_free(&seen);
    return true;
}

static void name_after_path(struct trace_set *set, const struct trace_file *file)
{
    char folder[PATH_MAX];
    const char *name = base_name(file->path);

    if (set->files.count > 1 && realpath(file->path, folder) && base_name(folder) > folder + 1) {
        folder[base_name(folder) - folder - 1] = '\0';
        name = base_name(folder);
    }
    snprintf(set->id, sizeof set->id, "%.*s", (int)MIN(stem_length(name), 200), name);
}

/* A chosen stage becomes part of the id, so that its trace does not replace another stage's. */
static void choose_id(struct trace_set *set)
{
    const struct trace_file *first = set->files.items[0];
    const char *id = set->options.profile_id ?: first->name.profile;
    const char *stage =
        set->options.capture && !set->options.mixes_captures ? first->name.stage : "";

    if (!set->options.profile_id && first->is_ours)
        id = first->readers.items[0]->process.id;
    if (*id)
        snprintf(set->id, sizeof set->id, "%.200s%s%.30s", id, *stage ? "-" : "", stage);
    else
        name_after_path(set, first);
}

bool trace_set_open(struct trace_set *set)
{
    if (!drop_repeats(set) || !choose_capture(set) || !load_files(set) || !number_ranks(set))
        return false;
    choose_id(set);
    return place_in_time(set) && join_ranks(set);
}

void trace_set_close(struct trace_set *set)
{
    for (size_t i = 0; i < set->ranks.count; i++)
        set->ranks.items[i].reader->close(set->ranks.items[i].reader);
    FOR_EACH_FILE (set, file)
        trace_file_free(file);
    for (size_t i = 0; i < set->unreadable.count; i++)
        trace_file_free(set->unreadable.items[i]);
    ARRAY_FREE(set->ranks);
    ARRAY_FREE(set->files);
    ARRAY_FREE(set->unreadable);
}
