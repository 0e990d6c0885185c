#include "input/traces/trace_file.h"

#include "base/wording.h"
#include "input/traces/statements.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    EVENTS_PER_PROGRESS = 1 << 13
};

struct file_loading {
    struct trace_file *file;
    atomic_uint_fast64_t *bytes_done;
    int32_t spare_cores;
    uint64_t position;
    bool out_of_memory;
};

/* A named pipe would block us. */
int open_regular_file(const char *path, char error[ERROR_SIZE])
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        return fd;
    snprintf(error, ERROR_SIZE, "%s", fd < 0 ? strerror(errno) : "not a regular file");
    if (fd >= 0)
        close(fd);
    return -1;
}

void allow_most_open_files(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

bool is_same_file(const char *path, const char *other)
{
    struct stat a, b;

    return path && stat(path, &a) == 0 && S_ISREG(a.st_mode) && stat(other, &b) == 0 &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

struct recognised_file recognise_file(const char *path)
{
    char error[ERROR_SIZE];
    int fd = open_regular_file(path, error);
    struct recognised_file file = {FORMAT_NONE, false};

    if (fd >= 0) {
        file = format_recognise(fd);
        close(fd);
    }
    return file;
}

bool trace_file_is_merged(const struct trace_file *file)
{
    struct detail found;

    return file->is_ours && file->readers.count &&
           details_find(details_in(&file->readers.items[0]->process.facts), SOURCE_FILES_FACT,
                        &found);
}

const char *trace_file_key(const struct trace_file *file, const char *key)
{
    for (size_t i = 0; i < file->keys.count; i++)
        if (!strcmp(file->keys.items[i].key, key))
            return file->keys.items[i].value;
    return NULL;
}

bool trace_file_add_key(struct trace_file *file, const char *key, const char *value, size_t size)
{
    char *copy = malloc(strlen(key) + 1 + size + 1);

    if (copy && ARRAY_PUSH(file->keys, (struct top_level_key){copy, copy + strlen(key) + 1})) {
        memcpy(stpcpy(copy, key) + 1, value, size + 1);
        return true;
    }
    free(copy);
    return false;
}

static void advance_to(struct file_loading *loading, off_t position)
{
    if (position > (off_t)loading->position) {
        *loading->bytes_done += (uint64_t)position - loading->position;
        loading->position = (uint64_t)position;
    }
}

static bool take_event(void *context, struct import_event *event)
{
    struct file_loading *loading = context;

    if (UNLIKELY(loading->file->findings.events % EVENTS_PER_PROGRESS == 0))
        advance_to(loading, lseek(loading->file->fd, 0, SEEK_CUR));
    loading->out_of_memory = !collectives_take(&loading->file->collectives, event);
    return !loading->out_of_memory;
}

static bool take_key(void *context, const char *key, const char *value, size_t size)
{
    struct file_loading *loading = context;

    loading->out_of_memory = !trace_file_add_key(loading->file, key, value, size);
    return !loading->out_of_memory;
}

static bool load_imported(struct file_loading *loading, struct import_space *space,
                          char error[ERROR_SIZE])
{
    struct trace_file *file = loading->file;
    struct json_handler observer = {loading, .event = take_event, .key = take_key,
                                    .spare_cores = loading->spare_cores};
    struct import *import = import_new_in(space);

    snprintf(error, ERROR_SIZE, OUT_OF_MEMORY);
    if (!import)
        return false;
    enum json_outcome outcome = formats[file->format].import(file->fd, file->path, import,
                                                             &observer, &file->findings, error);

    file->is_no_trace = outcome == JSON_NO_TRACE;
    if (loading->out_of_memory)
        snprintf(error, ERROR_SIZE, OUT_OF_MEMORY);
    if (loading->out_of_memory || outcome == JSON_FAILED || outcome == JSON_NO_TRACE) {
        import_free(import);
        return false;
    }
    if (!import_finish(import, &file->readers, error))
        return false;
    snprintf(error, ERROR_SIZE, "its description names no rank");
    if (!file->readers.count)
        return false;
    file->totals = *import_reader_totals(file->readers.items[0]);
    file->is_ours = file->totals.is_described;
    collectives_finish(&file->collectives);
    return true;
}

static bool load(struct file_loading *loading, struct import_space *space, char error[ERROR_SIZE])
{
    struct trace_file *file = loading->file;

    if (file->fd < 0 && (file->fd = open_regular_file(file->path, error)) < 0)
        return false;
    enum trace_format by_name = format_of_name(file->path, NULL);

    file->format = format_recognise(file->fd).format;
    /* A format with a header can best say what is wrong with a file that has its ending. */
    if (!file->format && formats[by_name].open)
        file->format = by_name;
    if ((file->is_ours = trace_file_stores_model(file)))
        return formats[file->format].open(file->fd, file->portion, &file->format_state,
                                          &file->readers, &file->lacks_index, error);
    if (file->format)
        return load_imported(loading, space, error);
    snprintf(error, ERROR_SIZE, "%s",
             lseek(file->fd, 0, SEEK_END) ? "it is no JSON, Perfetto or .rwv trace"
                                          : "it is empty");
    return false;
}

static void close_readers(struct trace_file *file)
{
    for (size_t i = 0; i < file->readers.count; i++)
        if (file->readers.items[i])
            file->readers.items[i]->close(file->readers.items[i]);
    ARRAY_FREE(file->readers);
}

void trace_file_load(struct trace_file *file, struct import_space *space, int32_t spare_cores,
                     atomic_uint_fast64_t *bytes_done)
{
    struct file_loading loading = {file, bytes_done, .spare_cores = spare_cores};
    char error[ERROR_SIZE];

    if (!file->problem && !load(&loading, space, error)) {
        close_readers(file);
        file->problem = strdup(error);
    }
    if (file->fd < 0)
        return;
    advance_to(&loading, lseek(file->fd, 0, SEEK_END));
    if (!trace_file_stores_model(file)) {
        close(file->fd);
        file->fd = -1;
    }
}

static void report_faults(const char *path, const struct json_faults *faults, const char *done)
{
    size_t shown = MIN(faults->count, JSON_FAULTS_KEPT);

    for (size_t i = 0; i < shown; i++)
        notice("%s: byte %" PRIu64 ": %s: %s", path, faults->first[i].offset, done,
               faults->first[i].reason);
    if (faults->count > shown)
        notice("%s: %s %s in all", path, done, counted(faults->count, "event").text);
}

static bool states_twice(const struct trace_file *file, const char *key)
{
    const char *first = trace_file_key(file, key);

    for (size_t i = 0; first && i < file->keys.count; i++)
        if (!strcmp(file->keys.items[i].key, key) && strcmp(file->keys.items[i].value, first) != 0)
            return true;
    return false;
}

static bool has_text(const struct trace_file *file, const char *key)
{
    const char *value = trace_file_key(file, key);

    return value && value[0] == '"' && value[1] != '"';
}

bool trace_file_report(const struct trace_file *file)
{
    const struct json_fault *cut = &file->findings.cut;

    if (!file->readers.count) {
        notice("cannot read %s: %s", file->path, file->problem ?: OUT_OF_MEMORY);
        return false;
    }
    report_faults(file->path, &file->findings.repaired, "repaired");
    report_faults(file->path, &file->findings.skipped, "skipped");
    if (cut->reason)
        notice("%s: byte %" PRIu64 ": %s; taking the %s before that", file->path, cut->offset,
               cut->reason, counted(file->findings.events, "event").text);
    if (states_twice(file, "distributedInfo") || states_twice(file, TIME_BASE_KEY))
        notice("%s holds several traces; all get the rank and the time base of the first",
               file->path);
    if (file->totals.repaired)
        notice("%s: repaired %s, such as a negative duration, a stray time of 0 or an end with no "
               "begin",
               file->path, counted(file->totals.repaired, "inconsistent event").text);
    if (file->totals.async_arrows)
        notice("%s: left out arrows that are bound to async slices, in %s", file->path,
               counted(file->totals.async_arrows, "event").text);
    if (!file->is_ours && has_text(file, "systemTraceEvents"))
        notice("%s: the kernel's events in \"systemTraceEvents\" are kept as text, and not placed "
               "on the timeline",
               file->path);
    if (file->lacks_index)
        notice("%s is cut short, or its index is damaged; taking the blocks that are intact",
               file->path);
    return !trace_file_is_cut_short(file);
}

void trace_file_free(struct trace_file *file)
{
    close_readers(file);
    if (trace_file_stores_model(file))
        formats[file->format].close(file->format_state);
    if (file->fd >= 0)
        close(file->fd);
    for (size_t i = 0; i < file->keys.count; i++)
        free(file->keys.items[i].key);
    ARRAY_FREE(file->keys);
    collectives_free(&file->collectives);
    clock_model_free(&file->clock);
    free(file->problem);
    free(file->path);
    free(file);
}
