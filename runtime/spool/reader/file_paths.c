#include "spool/reader/file_paths.h"

#include "spool/format/file_format.h"

#include <limits.h>
#include <string.h>

bool file_paths_add(struct file_paths *paths, const char *payload)
{
    struct file_block block;
    const char *path = payload + sizeof block;

    memcpy(&block, payload, sizeof block);
    if (!(block.file || block.comm) || strlen(path) > PATH_MAX)
        return true;
    const struct string_entry *text = string_table_add(&paths->texts, 0, path);
    uint64_t *number = !text        ? NULL
                       : block.file ? map_insert(&paths->of_files, block.file)
                                    : map_insert(&paths->of_comms, block.comm);

    if (number)
        *number = text->number;
    return number;
}

static const char *text_of(const struct file_paths *paths, const uint64_t *number)
{
    return number ? paths->texts.entries.items[*number]->text : NULL;
}

const char *file_path_of_file(const struct file_paths *paths, uint32_t file)
{
    return text_of(paths, map_find(&paths->of_files, file));
}

const char *file_path_of_comm(const struct file_paths *paths, uint32_t comm)
{
    return text_of(paths, map_find(&paths->of_comms, comm));
}

void file_paths_free(struct file_paths *paths)
{
    string_table_free(&paths->texts);
    map_free(&paths->of_files);
    map_free(&paths->of_comms);
}
