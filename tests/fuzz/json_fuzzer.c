/* The input is one JSON trace, or several with a NUL and a 1 between them. All that the reader
 * hands on must be valid, and the files then go through a merge. */
#include "exercise.h"

#include "base/files.h"
#include "input/traces/top_level_keys.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <jansson.h>

enum {
    FILE_LIMIT = 3
};

static void need_json(const char *text, size_t size)
{
    json_error_t error;
    json_t *value =
        json_loadb(text, size, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &error);

    if (text[size] || memchr(text, '\n', size) ||
        (!value && json_error_code(&error) != json_error_null_byte_in_key))
        abort();
    json_decref(value);
}

static void need_utf8(const char *text)
{
    json_t *string = json_string(text ? text : "");

    if (!string)
        abort();
    json_decref(string);
}

static bool check_event(void *context, struct import_event *event)
{
    struct detail detail;

    (void)context;
    need_utf8(event->name);
    need_utf8(event->category);
    need_utf8(event->pid.text);
    need_utf8(event->tid.text);
    need_utf8(event->id.text);
    if (event->details && !details_are_valid(event->details->bytes, event->details->size))
        abort();
    for (size_t offset = 0; details_next(event->details, &offset, &detail);) {
        need_utf8(detail.key);
        if (detail.type == DETAIL_STRING)
            need_utf8(detail.text);
        if (detail.type == DETAIL_JSON)
            need_json(detail.text, detail.length);
    }
    return true;
}

static bool check_description(void *context, const char *value, size_t size)
{
    (void)context;
    need_json(value, size);
    return true;
}

static bool check_key(void *context, const char *key, const char *value, size_t size)
{
    need_utf8(key);
    return check_description(context, value, size);
}

static void check_text(const uint8_t *data, size_t size)
{
    struct json_handler checks = {NULL, check_event, check_description, .key = check_key};
    struct json_findings findings;

    if (json_read_text((const char *)data, size, &checks, &findings) == JSON_FAILED)
        abort();
}

static void add_file(struct trace_set *set, const uint8_t *data, size_t size)
{
    char name[64];

    snprintf(name, sizeof name, size % 3 ? "/none/id-TP-%zu.json" : "/none/%zu.json",
             set->files.count);
    struct trace_file *file = trace_set_add(set, name, true);

    check_text(data, size);
    if (!file || (file->fd = memfd_create("input", 0)) < 0 || !file_write(file->fd, data, size, 0))
        abort();
}

static void check_merged_keys(const struct trace_set *set)
{
    struct merged_keys keys;
    char *text;

    if (!merge_keys(set, &keys) ||
        asprintf(&text, "{\"\":{\"\":0%s}%s}", keys.metadata ?: "", keys.top_level) < 0)
        abort();
    for (char *at = text; (at = strchr(at, '\n'));)
        *at = ' ';
    need_json(text, strlen(text));
    free(text);
    merged_keys_free(&keys);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct trace_set set = {.options.mixes_captures = true};
    struct reader *readers[FUZZED_RANK_LIMIT];
    const uint8_t *at = data, *end;

    /* A merge takes far longer than the reader. */
    if (size % 4) {
        check_text(data, size);
        return 0;
    }
    for (; set.files.count + 1 < FILE_LIMIT &&
           (end = memmem(at, size - (size_t)(at - data), "\0\1", 2));
         at = end + 2)
        add_file(&set, at, (size_t)(end - at));
    add_file(&set, at, size - (size_t)(at - data));
    if (trace_set_open(&set) && set.world_size <= FUZZED_RANK_LIMIT) {
        check_merged_keys(&set);
        for (size_t i = 0; i < set.ranks.count; i++)
            readers[i] = set.ranks.items[i].reader;
        exercise(readers, set.ranks.count, size / 4);
        set.ranks.count = 0;
    }
    trace_set_close(&set);
    return 0;
}
