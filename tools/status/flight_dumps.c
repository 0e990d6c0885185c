#include "status/flight_dumps.h"

#include "base/notice.h"
#include "trace/json_text/json_values.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

struct dump_reading {
    struct flight_dumps *dumps;
    int32_t rank;
    const json_t *configuration;
    struct map groups; /* 1 more than their indexes, by the address of their kept name */
    bool out_of_memory;
};

static bool check(struct dump_reading *reading, bool succeeded)
{
    reading->out_of_memory |= !succeeded;
    return succeeded;
}

static const char *keep(struct dump_reading *reading, const char *text)
{
    const char *kept = string_table_intern(&reading->dumps->texts, text ?: "");

    return check(reading, kept) ? kept : "";
}

/* Takes "[0, 1]". All ranks in it exist, whether or not they have left a dump. */
static void read_members(struct dump_reading *reading, const char *text, rank_list *members)
{
    for (char *rest; *(text += strcspn(text, "0123456789")); text = rest) {
        long long rank = strtoll(text, &rest, 10);

        if (rank < RANK_LIMIT)
            check(reading, ARRAY_EXTEND(reading->dumps->ranks, (size_t)rank + 1) &&
                               (!members || ARRAY_PUSH(*members, (int32_t)rank)));
    }
}

/* The groups that one split makes share a name, so the members are part of the key. Gloo states
 * them under no name. Returns 1 more than the index, or 0. */
static size_t find_shared_group(struct dump_reading *reading, const char *name,
                                const char *description)
{
    struct flight_dumps *dumps = reading->dumps;
    bool is_default = strcmp(description, "default_pg") == 0 || strcmp(name, "0") == 0;
    const char *members =
        *name && !is_default ? text_at(json_object_get(reading->configuration, name), "ranks") : "";
    const struct string_entry *named = string_table_add(&dumps->texts, 0, name);
    struct string_entry *key =
        named ? string_table_add(&dumps->texts, named->number + 1, members) : NULL;
    char title[256];

    if (!check(reading, key) || key->value)
        return key ? key->value : 0;
    if (is_default)
        snprintf(title, sizeof title, "default_pg");
    else if (*description && strcmp(description, "undefined") != 0)
        snprintf(title, sizeof title, "%.100s (group %.100s)", description, name);
    else
        snprintf(title, sizeof title, "group %.100s", name);
    if (!check(reading, ARRAY_PUSH(dumps->groups, (struct flight_group){keep(reading, title),
                                                                        .is_default = is_default})))
        return 0;
    struct flight_group *group = &dumps->groups.items[dumps->groups.count - 1];

    read_members(reading, members, &group->members);
    group->states_members = is_default || group->members.count;
    return key->value = dumps->groups.count;
}

static size_t find_group(struct dump_reading *reading, const json_t *names)
{
    const char *name = keep(reading, json_string_value(json_array_get(names, 0)));
    uint64_t *place = map_insert(&reading->groups, (uintptr_t)name);

    if (check(reading, place) && !*place &&
        (*place =
             find_shared_group(reading, name, json_string_value(json_array_get(names, 1)) ?: ""))) {
        struct flight_group *group = &reading->dumps->groups.items[*place - 1];

        check(reading, group->states_members || ARRAY_PUSH(group->members, reading->rank));
    }
    return place ? *place : 0;
}

static int64_t count_elements(const json_t *shapes)
{
    uint64_t all = 0;

    for (size_t i = 0; i < json_array_size(shapes); i++) {
        const json_t *shape = json_array_get(shapes, i);
        uint64_t count = 1;

        for (size_t axis = 0; axis < json_array_size(shape); axis++)
            count *= (uint64_t)json_integer_value(json_array_get(shape, axis));
        all += count;
    }
    return (int64_t)all;
}

/* Gloo calls all its entries "scheduled", and retires them. It starts each one at once. */
static enum flight_progress progress_of(const json_t *entry)
{
    const char *state = text_at(entry, "state");

    if (strcmp(state, "completed") == 0)
        return FLIGHT_COMPLETED;
    if (strncmp(text_at(entry, "profiling_name"), "gloo:", 5) == 0)
        return json_is_true(json_object_get(entry, "retired")) ? FLIGHT_ENDED : FLIGHT_STARTED;
    return strcmp(state, "started") == 0 ? FLIGHT_STARTED : FLIGHT_ENQUEUED;
}

/* In "nccl:send 0->1" and "nccl:recv 1<-0", it comes last. */
static int32_t peer_in(const char *name)
{
    const char *arrow = strstr(name, "->") ?: strstr(name, "<-");

    return arrow && isdigit((unsigned char)arrow[2])
               ? (int32_t)MIN(strtoll(arrow + 2, NULL, 10), RANK_LIMIT)
               : UNKNOWN;
}

static void read_call_site(struct dump_reading *reading, const json_t *frames,
                           struct flight_entry *entry)
{
    for (size_t i = 0; i < json_array_size(frames) && !entry->file; i++) {
        const json_t *frame = json_array_get(frames, i);
        const char *file = text_at(frame, "filename");

        if (strstr(file, ".py") && !strstr(file, "/torch/distributed/") &&
            !strstr(file, "-packages/torch/")) {
            entry->function = keep(reading, text_at(frame, "name"));
            entry->file = keep(reading, file);
            entry->line = integer_at(frame, "line");
        }
    }
}

/* The operations of a batch never change their state. An entry after them has it for all. */
static bool ends_batch(struct flight_rank *rank, const struct flight_entry *end)
{
    size_t first = rank->entries.count;

    for (; first && strstr(end->name, ":coalesced"); first--) {
        struct flight_entry *entry = &rank->entries.items[first - 1];

        if (entry->group != end->group || entry->number != end->number ||
            entry->message_number != end->message_number || entry->progress != FLIGHT_ENQUEUED)
            break;
        entry->progress = end->progress;
    }
    return first < rank->entries.count;
}

/* False if it is no entry. */
static bool read_entry(struct dump_reading *reading, const json_t *given)
{
    const json_t *number =
        json_object_get(given, "collective_seq_id") ?: json_object_get(given, "seq_id");
    const json_t *names = json_object_get(given, "process_group");
    const char *name = text_at(given, "profiling_name");

    if (!*name || !json_is_integer(number) || json_integer_value(number) < 0 ||
        !json_is_string(json_array_get(names, 0)))
        return false;
    size_t group = find_group(reading, names);
    struct flight_rank *rank = &reading->dumps->ranks.items[reading->rank];
    uint64_t *last = group ? map_insert(&rank->last_numbers, group - 1) : NULL;
    struct flight_entry entry = {
        .group = group - 1,
        .number = json_integer_value(number),
        .message_number = integer_at(given, "p2p_seq_id"),
        .name = keep(reading, name),
        .operation = torch_operation_named(name),
        .type = keep(reading,
                     json_string_value(json_array_get(json_object_get(given, "input_dtypes"), 0))),
        .elements = count_elements(json_object_get(given, "input_sizes")),
        .peer = peer_in(name),
        .progress = progress_of(given)};

    entry.is_message = json_is_true(json_object_get(given, "is_p2p")) || entry.peer >= 0;
    read_call_site(reading, json_object_get(given, "frames"), &entry);
    if (check(reading, last)) {
        *last = MAX(*last, (uint64_t)entry.number);
        check(reading, ends_batch(rank, &entry) || ARRAY_PUSH(rank->entries, entry));
    }
    return true;
}

static bool read_dump(struct flight_dumps *dumps, const struct flight_file *file, json_t *dump)
{
    json_t *configuration = json_object_get(dump, "pg_config"), *group;
    const json_t *entries = json_object_get(dump, "entries");
    struct dump_reading reading = {dumps, file->rank, configuration, .out_of_memory = false};
    bool is_dump = json_is_array(entries) || (!entries && json_is_object(configuration));
    const char *name;

    if (check(&reading, ARRAY_EXTEND(dumps->ranks, (size_t)file->rank + 1))) {
        dumps->ranks.items[file->rank].has_dump = true;
        dumps->ranks.items[file->rank].has_wrapped =
            integer_at(json_array_get(entries, 0), "record_id") > 0;
    }
    json_object_foreach(configuration, name, group)
        read_members(&reading, text_at(group, "ranks"), NULL);
    for (size_t i = 0; is_dump && !reading.out_of_memory && i < json_array_size(entries); i++)
        is_dump = read_entry(&reading, json_array_get(entries, i));
    map_free(&reading.groups);
    if (reading.out_of_memory)
        notice(OUT_OF_MEMORY);
    else if (!is_dump)
        notice("%s: its entries lack the names, groups or numbers that PyTorch's flight recorder "
               "gives them",
               file->path);
    return is_dump && !reading.out_of_memory;
}

static bool fill_default_groups(struct flight_dumps *dumps)
{
    for (size_t i = 0; i < dumps->groups.count; i++) {
        struct flight_group *group = &dumps->groups.items[i];

        for (size_t rank = 0; group->is_default && rank < dumps->ranks.count; rank++)
            if (!ARRAY_PUSH(group->members, (int32_t)rank))
                return false;
    }
    return true;
}

bool flight_dumps_read(struct flight_dumps *dumps, const flight_file_list *files)
{
    for (size_t i = 0; i < files->count; i++) {
        json_error_t error;
        json_t *dump = json_load_file(files->items[i].path, 0, &error);
        bool was_read = dump && read_dump(dumps, &files->items[i], dump);

        if (!dump)
            notice("%s is no valid JSON, at byte %d: %s", files->items[i].path, error.position,
                   error.text);
        json_decref(dump);
        if (!was_read)
            return false;
    }
    if (fill_default_groups(dumps))
        return true;
    notice(OUT_OF_MEMORY);
    return false;
}

void flight_dumps_free(struct flight_dumps *dumps)
{
    for (size_t i = 0; i < dumps->ranks.count; i++) {
        ARRAY_FREE(dumps->ranks.items[i].entries);
        map_free(&dumps->ranks.items[i].last_numbers);
    }
    for (size_t i = 0; i < dumps->groups.count; i++)
        ARRAY_FREE(dumps->groups.items[i].members);
    ARRAY_FREE(dumps->ranks);
    ARRAY_FREE(dumps->groups);
    string_table_free(&dumps->texts);
}
