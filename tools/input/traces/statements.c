#include "input/traces/statements.h"

#include "trace/formats/json/scanner.h"
#include "trace/json_text/json_numbers.h"

#include <jansson.h>
#include <string.h>

/* 1973. No clock that counts from a boot gets this far. */
#define EARLIEST_UNIX_TIME_NS INT64_C(100000000000000000)

/* UNKNOWN unless it is a rank or a size, as a number or a string. */
static int32_t small_number(const json_t *value)
{
    int64_t number =
        json_is_number(value) ? (int64_t)MIN(MAX(json_number_value(value), -1), 1e9) : UNKNOWN;
    const char *end = json_is_string(value) ? read_integer(json_string_value(value), &number) : "";

    return end && !*end && number >= 0 && number < RANK_LIMIT ? (int32_t)number : UNKNOWN;
}

/* Kineto's on-demand traces have the list as a text, which for a large group is cut to "[0, 8, ...,
 * 504]". What is cut is known if the members are evenly spaced. */
static int32_t place_in_text(const char *text, int32_t size, int32_t rank)
{
    int64_t first = 0, stride = 0, member = 0, place = 0;
    bool is_even = true;

    for (const char *end; (end = read_integer(text += strspn(text, "[, "), &member)) &&
                          member >= 0 && member < RANK_LIMIT;
         text = end) {
        if (member == rank)
            return (int32_t)place;
        first = place ? first : member;
        stride = place == 1 ? member - first : stride;
        is_even &= member == first + stride * place++;
    }
    if (strncmp(text, "...", 3) != 0 || !read_integer(text + strspn(text, "., "), &member) ||
        size <= place)
        return UNKNOWN;
    if (member == rank)
        return size - 1;
    place =
        is_even && stride && member == first + stride * (size - 1) ? (rank - first) / stride : 0;
    return place > 0 && place < size && first + stride * place == rank ? (int32_t)place : UNKNOWN;
}

static int32_t place_in_group(const json_t *group, int32_t rank)
{
    const json_t *ranks = json_object_get(group, "ranks");

    if (json_is_string(ranks))
        return place_in_text(json_string_value(ranks),
                             small_number(json_object_get(group, "pg_size")), rank);
    for (size_t place = 0; place < json_array_size(ranks); place++)
        if (small_number(json_array_get(ranks, place)) == rank)
            return (int32_t)place;
    return UNKNOWN;
}

/* A rank's coordinate is its place in the group that runs along the axis. */
static void label_by_groups(struct trace_file *file, const json_t *groups)
{
    for (size_t i = 0; i < json_array_size(groups); i++) {
        const json_t *group = json_array_get(groups, i);
        const char *name = json_string_value(json_object_get(group, "pg_desc"));
        /* PyTorch's DeviceMesh puts this before the name of a dimension. */
        size_t prefix = name && !strncmp(name, "mesh_", strlen("mesh_")) ? strlen("mesh_") : 0;
        enum axis axis = name ? axis_of_group_name(name + prefix) : AXIS_COUNT;

        if (axis == AXIS_COUNT || file->name.label.coordinate[axis] != LABEL_UNKNOWN)
            continue;
        int32_t place = place_in_group(group, file->rank);
        if (place != UNKNOWN)
            file->label.coordinate[axis] = place;
    }
}

static void read_rank(struct trace_file *file)
{
    const char *text = trace_file_key(file, "distributedInfo");
    json_t *info = text ? json_loads(text, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL) : NULL;

    file->label = file->name.label;
    file->world_size = small_number(json_object_get(info, "world_size"));
    file->rank = small_number(json_object_get(info, "rank"));
    if (file->rank == UNKNOWN)
        file->rank = file->name.rank;
    if (file->rank == UNKNOWN && file->name.rank_folder_length) {
        file->rank = file->name.folder_rank;
        file->has_rank_of_folder = true;
    }
    if (file->rank != UNKNOWN)
        label_by_groups(file, json_object_get(info, "pg_config"));
    json_decref(info);
}

/* Reads it as microseconds. */
static bool read_time_key(const struct trace_file *file, const char *key, struct exact_time *time)
{
    const char *text = trace_file_key(file, key);

    return text && read_microseconds(text + (*text == '"'), time) && time->ns >= 0;
}

/* VizTracer and others have it among their own metadata. */
const char *find_time_base(const struct top_level_key *member)
{
    static const char key[] = "\"" TIME_BASE_KEY "\":";

    if (!strcmp(member->key, TIME_BASE_KEY))
        return member->value;
    if (*member->value != '{')
        return NULL;
    for (const char *at = member->value; *at == '{' || *at == ',';
         at += 1 + compact_item_length(at + 1))
        if (!strncmp(at + 1, key, strlen(key)))
            return at + 1 + strlen(key);
    return NULL;
}

static bool read_base_ns(const struct trace_file *file, int64_t *base_ns)
{
    const char *text = trace_file_key(file, TIME_BASE_KEY);
    char *end = NULL;

    for (size_t i = 0; !text && i < file->keys.count; i++)
        text = find_time_base(&file->keys.items[i]);
    /* It has 64 bits of precision, and also takes what has been through a double. */
    long double base = text ? strtold(text + (*text == '"'), &end) : 0;

    if (!end || !strchr("\",}", *end) || !(base > 0 && base < JSON_TIME_LIMIT_NS))
        return false;
    *base_ns = (int64_t)base;
    return true;
}

static void read_anchor(struct trace_file *file)
{
    struct exact_time beginning;

    file->first_ns = file->totals.first_ns;
    file->last_ns = file->totals.last_ns;
    file->has_anchor =
        file->last_ns > EARLIEST_UNIX_TIME_NS || read_base_ns(file, &file->anchor_ns);
    if (!file->has_anchor && read_time_key(file, "beginningOfTime", &beginning)) {
        file->has_anchor = true;
        file->anchor_ns = beginning.ns;
    }
}

/* A native trace keeps the top-level keys of its sources as fields among each rank's facts. */
static bool read_kept_keys(struct trace_file *file, const struct process *process)
{
    struct detail fact;

    for (size_t offset = 0; details_next(details_in(&process->facts), &offset, &fact);)
        if (fact.is_field && fact.type == DETAIL_JSON &&
            !trace_file_add_key(file, fact.key, fact.text, fact.length))
            return false;
    return true;
}

bool read_statements(struct trace_file *file)
{
    const struct process *first = &file->readers.items[0]->process;

    if (!file->is_ours) {
        read_rank(file);
        read_anchor(file);
        return true;
    }
    file->rank = first->rank;
    file->world_size = first->world_size;
    file->label = label_none();
    file->anchor_ns = first->outcome.unix_time_ns;
    file->has_anchor = file->anchor_ns > 0 && file->anchor_ns < JSON_TIME_LIMIT_NS;
    file->anchor_ns *= file->has_anchor;
    for (size_t i = 0; i < file->readers.count; i++) {
        file->last_ns = MAX(file->last_ns, file->readers.items[i]->process.end_ns);
        if (!read_kept_keys(file, &file->readers.items[i]->process))
            return false;
    }
    return true;
}
