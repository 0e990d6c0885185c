#include "status/flight_files.h"

#include "base/files.h"
#include "input/inputs.h"

#include <ctype.h>
#include <dirent.h>
#include <string.h>
#include <unistd.h>

enum {
    HEAD_SIZE = 4096,
    PICKLE_PROTOCOL_OPCODE = 0x80
};

enum dump_form {
    NO_DUMP,
    JSON_DUMP,
    PICKLED_DUMP
};

static bool has_word(const char *head, size_t size, const char *word)
{
    return memmem(head, size, word, strlen(word));
}

/* A profiler's trace has a "pg_config" too, but starts with other keys. */
static bool starts_like_json_dump(const char *head)
{
    static const char *const keys[] = {
        "\"comm_lib_version\"", "\"entries\"",   "\"nccl_comm_state\"", "\"nccl_version\"",
        "\"pg_config\"",        "\"pg_status\"", "\"version\""};

    head += strspn(head, " \t\r\n");
    if (*head++ != '{')
        return false;
    head += strspn(head, " \t\r\n");
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strncmp(head, keys[i], strlen(keys[i])) == 0)
            return true;
    return false;
}

static enum dump_form form_of(const char *path)
{
    char error[ERROR_SIZE], head[HEAD_SIZE + 1] = "";
    int fd = open_regular_file(path, error);

    if (fd < 0)
        return NO_DUMP;
    size_t size = file_read(fd, head, HEAD_SIZE, 0);

    close(fd);
    if (!has_word(head, size, "pg_config") && !has_word(head, size, "process_group") &&
        !has_word(head, size, "seq_id") && !has_word(head, size, "frames"))
        return NO_DUMP;
    if ((unsigned char)*head == PICKLE_PROTOCOL_OPCODE &&
        (has_word(head, size, "pg_config") || has_word(head, size, "entries")))
        return PICKLED_DUMP;
    return starts_like_json_dump(head) && !has_word(head, size, "\"traceEvents\"") ? JSON_DUMP
                                                                                   : NO_DUMP;
}

/* Of the text before `end`: the number after the last "rank", or else the last number. */
static int64_t rank_in(const char *text, const char *end)
{
    int64_t last = UNKNOWN, marked = UNKNOWN;

    for (const char *at = text; at < end; at++) {
        if (!isdigit((unsigned char)*at) || (at > text && isdigit((unsigned char)at[-1])))
            continue;
        const char *word_end = at - (at > text && strchr("_-=.", at[-1]));

        last = strtoll(at, NULL, 10);
        if (word_end - text >= 4 && strncasecmp(word_end - 4, "rank", 4) == 0)
            marked = last;
    }
    return marked >= 0 ? marked : last;
}

static int64_t rank_of(const char *path)
{
    const char *name = path_file_name(path), *folder = name - (name > path);
    int64_t rank = rank_in(name, name + strlen(name));

    while (folder > path && folder[-1] != '/')
        folder--;
    return rank >= 0 ? rank : rank_in(folder, name);
}

static bool add_if_dump(flight_file_list *files, const char *path)
{
    enum dump_form form = form_of(path);
    int64_t rank = rank_of(path);

    if (form == NO_DUMP)
        return true;
    if (rank < 0 || rank >= RANK_LIMIT) {
        notice("%s: a dump of PyTorch's flight recorder does not state its rank, so its name has "
               "to, as in rank_3.json",
               path);
        return false;
    }
    struct flight_file file = {strdup(path), (int32_t)rank, form == PICKLED_DUMP};

    if (file.path && ARRAY_PUSH(*files, file))
        return true;
    free(file.path);
    return out_of_memory();
}

static bool add_folder(flight_file_list *files, const char *name, DIR *folder)
{
    char path[PATH_MAX];
    bool added = true;

    for (const struct dirent *entry; added && (entry = readdir(folder));)
        if (*entry->d_name != '.' && path_format(path, "%s/%s", name, entry->d_name))
            added = add_if_dump(files, path);
    return added;
}

static int compare_files(const void *left, const void *right)
{
    const struct flight_file *a = left, *b = right;

    return COMPARE(a->rank, b->rank) ?: COMPARE(a->is_pickled, b->is_pickled) ?: strcmp(a->path, b->path);
}

/* A pickle that has been converted usually lies beside its JSON. */
static bool has_json_for_each_rank(const flight_file_list *files)
{
    for (size_t i = 0; i < files->count; i++) {
        const struct flight_file *file = &files->items[i];
        bool is_first = !i || file[-1].rank != file->rank;

        if (is_first && file->is_pickled) {
            notice("%s is a pickle, and loading one can run any code. If you trust the dumps, "
                   "convert them to JSON:",
                   file->path);
            notice("python3 -c 'import json, pickle, sys; [json.dump(pickle.load(open(p, \"rb\")), "
                   "open(p + \".json\", \"w\")) for p in sys.argv[1:]]' FILE...");
            return false;
        }
        if (!is_first && !file->is_pickled && !is_same_file(file[-1].path, file->path)) {
            notice("%s and %s are both named as dumps of rank %d; give one for each rank",
                   file[-1].path, file->path, file->rank);
            return false;
        }
    }
    return true;
}

static void keep_first_of_each_rank(flight_file_list *files)
{
    size_t kept = 0;

    for (size_t i = 0; i < files->count; i++) {
        if (kept && files->items[kept - 1].rank == files->items[i].rank)
            free(files->items[i].path);
        else
            files->items[kept++] = files->items[i];
    }
    files->count = kept;
}

bool flight_files_find(flight_file_list *files, char *const *names, int count)
{
    const char *other = NULL;

    for (int i = 0; i < count; i++) {
        size_t before = files->count;
        DIR *folder = opendir(names[i]);
        bool added = folder ? find_run_folder(names[i]).runs || add_folder(files, names[i], folder)
                            : add_if_dump(files, names[i]);

        if (folder)
            closedir(folder);
        if (!added)
            return false;
        other = files->count == before ? names[i] : other;
    }
    if (!files->count)
        return true;
    if (other) {
        notice("%s is no dump of PyTorch's flight recorder, as the other inputs are", other);
        return false;
    }
    qsort(files->items, files->count, sizeof *files->items, compare_files);
    if (!has_json_for_each_rank(files))
        return false;
    keep_first_of_each_rank(files);
    return true;
}

void flight_files_free(flight_file_list *files)
{
    for (size_t i = 0; i < files->count; i++)
        free(files->items[i].path);
    ARRAY_FREE(*files);
}
