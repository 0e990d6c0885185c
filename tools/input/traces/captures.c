/* A folder may hold several captures of the same ranks, which names tell apart. */
#include "input/traces/trace_set.h"

#include "base/hash.h"
#include "base/string_table.h"

#include <stdio.h>
#include <string.h>

enum {
    CAPTURES_LISTED = 8
};

struct capture {
    char name[2 * NAME_MAX + 2];
};

static struct capture capture_of(const struct trace_file *file)
{
    const struct file_name *name = &file->name;
    struct capture capture;

    snprintf(capture.name, sizeof capture.name, "%s%s%s", name->profile,
             *name->profile && *name->stage ? "-" : "", name->stage);
    return capture;
}

static bool is_called(const struct trace_file *file, const char *wanted)
{
    return !strcmp(capture_of(file).name, wanted) || !strcmp(file->name.stage, wanted);
}

static bool is_called_otherwise(const struct trace_set *set, const struct trace_file *file)
{
    return *capture_of(file).name && !is_called(file, set->options.capture);
}

static bool lacks_text(const struct trace_set *set, const struct trace_file *file)
{
    return !file->has_spools && !strstr(file->path, set->options.capture);
}

/* Returns how many there are, up to one more than it lists. */
static size_t list_captures(const struct trace_set *set, char list[ERROR_SIZE])
{
    struct capture listed[CAPTURES_LISTED];
    size_t count = 0, length = 0;

    *list = '\0';
    FOR_EACH_FILE (set, file) {
        struct capture capture = capture_of(file);
        bool is_new = *capture.name;

        for (size_t i = 0; i < count; i++)
            is_new &= strcmp(listed[i].name, capture.name) != 0;
        if (!is_new)
            continue;
        length += (size_t)snprintf(list + length, ERROR_SIZE - length, "%s%s", count ? ", " : "",
                                   count < CAPTURES_LISTED ? capture.name : "...");
        if (count == CAPTURES_LISTED)
            return count + 1;
        listed[count++] = capture;
    }
    return count;
}

/* The hosts of one capture name their folders by their own clocks, so folders are different
 * captures only if a host is in two. */
static bool repeats_xla_host(const struct trace_set *set, bool *repeats)
{
    struct string_table hosts = {0};
    bool checked = true;

    FOR_EACH_FILE (set, file) {
        const char *run = xla_run_in(file->path);
        struct string_entry *host =
            run ? string_table_add(&hosts,
                                   hash_add_bytes(0, file->path, (size_t)(run - file->path)),
                                   base_name(file->path))
                : NULL;

        checked &= !run || host;
        *repeats |= host && host->value++;
    }
    string_table_free(&hosts);
    return checked;
}

static bool name_xla_captures(struct trace_set *set)
{
    bool repeats = false;

    if (!repeats_xla_host(set, &repeats))
        return out_of_memory();
    FOR_EACH_FILE (set, file) {
        const char *run = repeats ? xla_run_in(file->path) : NULL;

        if (run)
            snprintf(file->name.stage, sizeof file->name.stage, "%.*s", (int)strcspn(run, "/"),
                     run);
    }
    return true;
}

bool choose_capture(struct trace_set *set)
{
    const char *wanted = set->options.capture;
    char list[ERROR_SIZE];
    bool is_a_name = false;

    if (!name_xla_captures(set))
        return false;
    list_captures(set, list);
    FOR_EACH_FILE (set, file)
        is_a_name |= wanted && is_called(file, wanted);
    if (wanted)
        trace_set_drop(set, is_a_name ? is_called_otherwise : lacks_text);
    if (!set->files.count) {
        notice("no trace has '%.200s' in its path%s%s", wanted, *list ? "; the captures are " : "",
               list);
        return false;
    }
    if (set->options.mixes_captures || list_captures(set, list) < 2)
        return true;
    notice("these are different captures: %s; choose one with --capture NAME, or put them on one "
           "timeline with --all-captures",
           list);
    return false;
}
