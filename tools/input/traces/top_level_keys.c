#include "input/traces/top_level_keys.h"

#include "base/string_table.h"
#include "input/traces/statements.h"
#include "trace/formats/json/scanner.h"
#include "trace/json_text/json_text.h"

#include <inttypes.h>
#include <stdio.h>

#define DEVICES "deviceProperties"

/* As the viewer shows ranks. */
static int compare_files(const void *left, const void *right)
{
    static const enum axis precedence[] = {AXIS_DP, AXIS_EP, AXIS_PP, AXIS_CP, AXIS_TP};
    const struct trace_file *a = *(struct trace_file *const *)left;
    const struct trace_file *b = *(struct trace_file *const *)right;

    for (size_t i = 0; i < COUNT_OF(precedence); i++) {
        int32_t difference =
            MAX(a->label.coordinate[precedence[i]], 0) - MAX(b->label.coordinate[precedence[i]], 0);
        if (difference)
            return difference;
    }
    return a->rank != b->rank ? a->rank - b->rank : strverscmp(a->path, b->path);
}

static size_t put_devices(FILE *text, const char *list, size_t known)
{
    size_t count = 0;

    for (const char *item = list + 1; *list == '[' && *item && *item != ']'; count++) {
        size_t length = compact_item_length(item);

        fprintf(text, "%s%.*s", known + count ? "," : ",\n\"" DEVICES "\":[", (int)length, item);
        item += length + (item[length] == ',');
    }
    return count;
}

/* What says when time 0 is has to change with that. NULL when memory runs out. */
static char *rebased_value(const struct trace_set *set, const struct top_level_key *member)
{
    bool is_in_microseconds = !strcmp(member->key, "beginningOfTime");
    const char *base = is_in_microseconds ? member->value : find_time_base(member);
    char *value;

    if (!is_in_microseconds && !base)
        return strdup(member->value);
    return asprintf(&value, "%.*s%" PRId64 "%s", (int)(base - member->value), member->value,
                    set->unix_time_ns / (is_in_microseconds ? 1000 : 1),
                    base + compact_item_length(base)) < 0
               ? NULL
               : value;
}

static bool put_member(FILE *text, const char *name, const char *value, struct merged_keys *keys)
{
    if (!strcmp(name, "metadata")) {
        int length = *value == '{' ? (int)strlen(value) - 2 : 0;

        if (length > 0 && (keys->metadata = strndup(value, (size_t)length + 1)))
            *keys->metadata = ',';
        return length <= 0 || keys->metadata;
    }
    char *key = malloc(JSON_STRING_SIZE(strlen(name)) + 1);

    if (!key)
        return false;
    *put_string(key, name) = '\0';
    fprintf(text, ",\n%s:%s", key, value);
    free(key);
    return true;
}

static bool put_key(const struct trace_set *set, FILE *text, const struct top_level_key *member,
                    struct merged_keys *keys)
{
    char *value = rebased_value(set, member);
    bool is_put = value && put_member(text, member->key, value, keys);

    free(value);
    return is_put;
}

static bool put_keys(const struct trace_set *set, FILE *text, struct merged_keys *keys)
{
    struct string_table seen = {0};
    bool done = true;

    FOR_EACH_FILE (set, file) {
        for (size_t i = 0; done && i < file->keys.count; i++) {
            const struct top_level_key *member = &file->keys.items[i];
            struct string_entry *key = string_table_add(&seen, 0, member->key);

            done = key && (key->value++ || !strcmp(member->key, DEVICES) ||
                           put_key(set, text, member, keys));
        }
    }
    string_table_free(&seen);
    FOR_EACH_FILE (set, file)
        for (size_t i = 0; i < file->keys.count; i++)
            if (!strcmp(file->keys.items[i].key, DEVICES))
                keys->device_count +=
                    put_devices(text, file->keys.items[i].value, keys->device_count);
    fputs(keys->device_count ? "]" : "", text);
    return done && !ferror(text);
}

bool merge_keys(const struct trace_set *set, struct merged_keys *keys)
{
    struct trace_set sorted = {.unix_time_ns = set->unix_time_ns};
    size_t size;

    *keys = (struct merged_keys){0};
    if (!set->files.count)
        return true;
    FILE *text = open_memstream(&keys->top_level, &size);
    bool merged = text && ARRAY_EXTEND(sorted.files, set->files.count);

    if (merged) {
        memcpy(sorted.files.items, set->files.items, set->files.count * sizeof *set->files.items);
        qsort(sorted.files.items, sorted.files.count, sizeof *sorted.files.items, compare_files);
        merged = put_keys(&sorted, text, keys);
    }
    ARRAY_FREE(sorted.files);
    return text && fclose(text) == 0 && merged;
}

void merged_keys_free(struct merged_keys *keys)
{
    free(keys->top_level);
    free(keys->metadata);
}
