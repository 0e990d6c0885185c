#include "spool/reader/definitions.h"

#include "base/compiler.h"
#include "trace/model/names.h"

#include <stdio.h>
#include <string.h>

/* Far beyond any real time, and far enough below overflow for all sums of times. */
#define TIME_LIMIT_NS (INT64_C(1) << 59)

/* A child numbers its sites as its parent did, even if its spool has room for only a few. */
#define INHERITED_SITE_LIMIT (UINT64_C(1) << 20)

static bool is_time(int64_t ns)
{
    return ns > -TIME_LIMIT_NS && ns < TIME_LIMIT_NS;
}

static int32_t rank_number(const char *text)
{
    long long number = strtoll(text, NULL, 10);

    return number < 0 ? UNKNOWN : (int32_t)MIN(number, RANK_LIMIT + 1);
}

static void set_property(struct definitions *definitions, const char *key, const char *value)
{
    struct process *process = definitions->process;
    const struct {
        const char *key;
        char *text;
        size_t size;
    } texts[] = {
        {"host", process->host, sizeof process->host},
        {"program", process->program, sizeof process->program},
        {"run", process->run, sizeof process->run},
        {"id", process->id, sizeof process->id},
        {"layout", process->layout, sizeof process->layout},
        {"name", process->name, sizeof process->name},
        {"family", process->family, sizeof process->family},
        {"clock", process->clock_name, sizeof process->clock_name},
        {"rings", definitions->ring_path, sizeof definitions->ring_path},
    };

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (strcmp(key, texts[i].key) == 0)
            snprintf(texts[i].text, texts[i].size, "%s", value);
    if (strncmp(key, "axis", 4) == 0 && key[4] >= '0' && key[4] <= '4')
        process->given_coordinates[key[4] - '0'] = rank_number(value) + 1;
    else if (strcmp(key, "leads_family") == 0)
        process->leads_family = strcmp(value, "0") != 0;
    else if (strcmp(key, "loose") == 0)
        process->has_unordered_events = strcmp(value, "0") != 0;
    else if (strcmp(key, "keep_last") == 0)
        process->overwrites_events = strcmp(value, "0") != 0;
    else if (strcmp(key, "rank") == 0)
        process->rank = rank_number(value);
    else if (strcmp(key, "world_size") == 0)
        process->world_size = rank_number(value);
    else if (strcmp(key, "pid") == 0)
        process->system_id = strtoll(value, NULL, 10);
    else if (strcmp(key, "clock_id") == 0)
        process->clock_id = strtoull(value, NULL, 10) & INT64_MAX;
    else if (strcmp(key, "finished") == 0)
        process->finished = strcmp(value, "0") != 0;
    else if (strcmp(key, "dropped") == 0)
        process->dropped += strtoull(value, NULL, 10);
    else if (strcmp(key, "exited") == 0)
        process->exited = strcmp(value, "0") != 0;
}

static enum definition_result add_properties(struct definitions *definitions, const char *at,
                                             const char *end)
{
    while (at < end) {
        const char *value = at + strlen(at) + 1;
        if (value >= end)
            return DEFINITION_INVALID;
        set_property(definitions, at, value);
        at = value + strlen(value) + 1;
    }
    return DEFINITION_TAKEN;
}

static enum definition_result taken_unless_no_memory(bool has_memory)
{
    return has_memory ? DEFINITION_TAKEN : DEFINITION_NO_MEMORY;
}

static enum definition_result add_thread(struct definitions *definitions, const char *payload,
                                         size_t size)
{
    struct process *process = definitions->process;
    struct thread_block block;

    memcpy(&block, payload, sizeof block);
    if (block.thread > definitions->id_limit || block.kind >= TRACK_KIND_COUNT ||
        block.subprocess > process->subprocesses.count)
        return DEFINITION_INVALID;
    if (!ARRAY_EXTEND(process->threads, (size_t)block.thread + 1))
        return DEFINITION_NO_MEMORY;
    struct thread *thread = &process->threads.items[block.thread];
    *thread = (struct thread){block.system_id,  block.kind, block.subprocess,
                              block.sort_index, "",         TRACK_ROLE_PROGRAM};
    snprintf(thread->name, sizeof thread->name, "%s", payload + sizeof block);
    if (!definitions->is_of_trace)
        return DEFINITION_TAKEN;
    size_t role_at = sizeof block + strlen(payload + sizeof block) + 1;
    if (role_at >= size)
        thread->role = track_role_by_name(thread);
    else if ((uint8_t)payload[role_at] < TRACK_ROLE_COUNT)
        thread->role = (uint8_t)payload[role_at];
    return DEFINITION_TAKEN;
}

static bool split_texts(const char *at, const char *end, const char **texts, size_t count)
{
    for (size_t i = 0; i < count; i++, at += strlen(at) + 1) {
        if (at >= end)
            return false;
        texts[i] = at;
    }
    return true;
}

/* `end` is that of the block, whose meaning follows the last text unless release 0.1.0 wrote it. In
 * a spool of that release a call's site has no function and no file, as the program's mostly do. */
static struct meaning meaning_of_site(const struct definitions *definitions,
                                      const char *const texts[4], const char *end)
{
    const char *stated = texts[3] + strlen(texts[3]) + 1;
    struct meaning meaning;

    if (end - stated >= (ptrdiff_t)sizeof meaning) {
        memcpy(&meaning, stated, sizeof meaning);
    } else {
        meaning = meaning_in_own_trace(texts[0], texts[1]);
        if (!definitions->is_of_trace && (meaning.library != LIBRARY_MPI || *texts[2] || *texts[3]))
            meaning.kind = KIND_UNSTATED;
    }
    return meaning.kind == KIND_UNSTATED ? meaning_by_convention(texts[0], texts[1])
                                         : meaning_made_valid(meaning);
}

static enum definition_result add_site(struct definitions *definitions, const char *payload,
                                       size_t size)
{
    struct site_block block;
    const char *texts[4];

    memcpy(&block, payload, sizeof block);
    if (block.site > MAX(definitions->id_limit, INHERITED_SITE_LIMIT) ||
        !split_texts(payload + sizeof block, payload + size, texts, COUNT_OF(texts)))
        return DEFINITION_INVALID;
    if (!process_set_site(definitions->process, block.site, texts, block.line))
        return DEFINITION_NO_MEMORY;
    definitions->process->sites.items[block.site].meaning =
        meaning_of_site(definitions, texts, payload + size);
    return DEFINITION_TAKEN;
}

static enum definition_result add_subprocess(struct process *process, const char *payload,
                                             size_t size)
{
    struct subprocess_block block;
    const char *texts[3];

    memcpy(&block, payload, sizeof block);
    if (!split_texts(payload + sizeof block, payload + size, texts, COUNT_OF(texts)))
        return DEFINITION_INVALID;
    return taken_unless_no_memory(process_add_subprocess(
        process, (struct subprocess){block.system_id, (char *)texts[0], texts[1], texts[2],
                                     (int32_t)block.sort_index}));
}

static enum definition_result add_details(details_buffer *buffer, const char *payload, size_t size)
{
    if (!details_are_valid(payload, size))
        return DEFINITION_INVALID;
    buffer->count = 0;
    return taken_unless_no_memory(details_add_packed(buffer, payload, size));
}

static enum definition_result add_sync_point(struct process *process, const char *payload)
{
    struct sync_point_block block;

    memcpy(&block, payload, sizeof block);
    return taken_unless_no_memory(process_add_sync_point(process, block, payload + sizeof block));
}

static enum definition_result add_calibration(struct process *process, const char *payload)
{
    struct calibration calibration;

    memcpy(&calibration, payload, sizeof calibration);
    if (!is_time(calibration.first_ns) || !is_time(calibration.last_ns) ||
        !is_time(calibration.wall_ns / 8))
        return DEFINITION_INVALID;
    /* A process takes its own readings while it runs; a shared one may be another's. */
    if (!calibration.shared) {
        process->last_ticks = MAX(process->last_ticks, calibration.last_ticks);
        process->newest_calibration = calibration;
    }
    if (calibration.shared || !process->calibration.shared)
        process->calibration = calibration;
    return DEFINITION_TAKEN;
}

static enum definition_result add_marker(struct process *process, const char *payload)
{
    struct marker marker;

    memcpy(&marker, payload, sizeof marker);
    if (!is_time(marker.local_ns) || !is_time(marker.low_ns) || !is_time(marker.high_ns) ||
        marker.low_ns > marker.high_ns)
        return DEFINITION_INVALID;
    return taken_unless_no_memory(ARRAY_PUSH(process->markers, marker));
}

static enum definition_result add_group(struct definitions *definitions, const char *payload,
                                        size_t size)
{
    struct process *process = definitions->process;
    struct group_block block;

    memcpy(&block, payload, sizeof block);
    if (block.group > definitions->id_limit || process_group(process, block.group))
        return DEFINITION_INVALID;
    if (!ARRAY_EXTEND(process->groups, (size_t)block.group + 1))
        return DEFINITION_NO_MEMORY;
    struct group *group = &process->groups.items[block.group];
    for (size_t at = sizeof block; at + sizeof(struct rank_run) <= size;
         at += sizeof(struct rank_run)) {
        struct group_run run = {.start = group->size};
        memcpy(&run.ranks, payload + at, sizeof run.ranks);
        if (run.ranks.count < 1 || run.ranks.count > RANK_LIMIT - group->size)
            return DEFINITION_INVALID;
        if (!ARRAY_PUSH(group->runs, run))
            return DEFINITION_NO_MEMORY;
        group->size += run.ranks.count;
    }
    return DEFINITION_TAKEN;
}

static enum definition_result add_comm(struct definitions *definitions, const char *payload,
                                       size_t size)
{
    struct process *process = definitions->process;
    struct comm_block block;

    memcpy(&block, payload, sizeof block);
    if (!block.comm || block.comm > definitions->id_limit || block.own_rank < 0 ||
        block.own_rank >= RANK_LIMIT || process_comm(process, block.comm))
        return DEFINITION_INVALID;
    if (!ARRAY_EXTEND(process->comms, (size_t)block.comm + 1))
        return DEFINITION_NO_MEMORY;
    uint8_t kind = size > sizeof block ? (uint8_t)payload[sizeof block] : COMM_OF_MPI;
    process->comms.items[block.comm] =
        (struct comm){block.id,       block.group, block.remote_group,
                      block.own_rank, NULL,        kind < COMM_KIND_COUNT ? kind : COMM_OF_MPI};
    return DEFINITION_TAKEN;
}

static enum definition_result add_comm_name(struct process *process, const char *payload)
{
    struct comm_name_block block;

    memcpy(&block, payload, sizeof block);
    if (!process_comm(process, block.comm))
        return DEFINITION_TAKEN;
    struct comm *comm = &process->comms.items[block.comm];
    free(comm->name);
    comm->name = strndup(block.name, sizeof block.name);
    return taken_unless_no_memory(comm->name);
}

static enum definition_result add_image(struct code *code, const char *payload)
{
    struct image_block block;

    memcpy(&block, payload, sizeof block);
    if (!block.image || block.image >= IMAGE_LIMIT || block.build_id_size > BUILD_ID_LIMIT)
        return DEFINITION_INVALID;
    if (!ARRAY_EXTEND(code->images, (size_t)block.image + 1))
        return DEFINITION_NO_MEMORY;
    struct image *image = &code->images.items[block.image];
    free(image->path);
    *image = (struct image){block, strndup(payload + sizeof block, PATH_MAX - 1)};
    return taken_unless_no_memory(image->path);
}

static enum definition_result add_stacks(struct code *code, const char *payload, size_t size)
{
    struct stacks_block block;
    size_t count = (size - sizeof block) / sizeof(struct stack_node);

    memcpy(&block, payload, sizeof block);
    if (!block.first || block.first >= STACK_NODE_LIMIT || count > STACK_NODE_LIMIT - block.first)
        return DEFINITION_INVALID;
    if (!ARRAY_EXTEND(code->stacks, block.first + count))
        return DEFINITION_NO_MEMORY;
    memcpy(&code->stacks.items[block.first], payload + sizeof block,
           count * sizeof(struct stack_node));
    return DEFINITION_TAKEN;
}

static enum definition_result add_call_site(struct code *code, const char *payload)
{
    struct call_site_block block;

    memcpy(&block, payload, sizeof block);
    return taken_unless_no_memory(ARRAY_PUSH(code->call_sites, block));
}

static enum definition_result add_python_place(struct code *code, const char *payload, size_t size)
{
    struct python_place_block block;
    const char *texts[2];

    memcpy(&block, payload, sizeof block);
    if (!block.place || block.place >= PYTHON_PLACE_LIMIT ||
        !split_texts(payload + sizeof block, payload + size, texts, COUNT_OF(texts)))
        return DEFINITION_INVALID;
    size_t texts_size = size - sizeof block + 1;
    char *copy =
        ARRAY_EXTEND(code->python_places, (size_t)block.place + 1) ? malloc(texts_size) : NULL;
    if (!copy)
        return DEFINITION_NO_MEMORY;
    memcpy(copy, texts[0], texts_size);
    struct python_place *place = &code->python_places.items[block.place];
    free(place->function);
    *place =
        (struct python_place){copy, copy + (texts[1] - texts[0]), block.line, block.first_line};
    return DEFINITION_TAKEN;
}

enum definition_result definitions_add(struct definitions *definitions, uint32_t type,
                                       const char *payload, size_t size)
{
    switch (type) {
    case BLOCK_PROPERTIES:
        return add_properties(definitions, payload, payload + size);
    case BLOCK_THREAD:
        return add_thread(definitions, payload, size);
    case BLOCK_SITE:
        return add_site(definitions, payload, size);
    case BLOCK_CALIBRATION:
        return add_calibration(definitions->process, payload);
    case BLOCK_MARKER:
        return add_marker(definitions->process, payload);
    case BLOCK_GROUP:
        return add_group(definitions, payload, size);
    case BLOCK_COMM:
        return add_comm(definitions, payload, size);
    case BLOCK_COMM_NAME:
        return add_comm_name(definitions->process, payload);
    case BLOCK_FACTS:
        return add_details(&definitions->process->facts, payload, size);
    case BLOCK_METADATA:
        return add_details(&definitions->process->metadata, payload, size);
    case BLOCK_SYNC_POINT:
        return add_sync_point(definitions->process, payload);
    case BLOCK_SUBPROCESS:
        return add_subprocess(definitions->process, payload, size);
    case BLOCK_IMAGE:
        return add_image(&definitions->code, payload);
    case BLOCK_STACKS:
        return add_stacks(&definitions->code, payload, size);
    case BLOCK_CALL_SITE:
        return add_call_site(&definitions->code, payload);
    case BLOCK_PYTHON:
        memcpy(&definitions->code.python, payload, sizeof definitions->code.python);
        return DEFINITION_TAKEN;
    case BLOCK_FILE:
        return taken_unless_no_memory(definitions->is_of_trace ||
                                      file_paths_add(&definitions->paths, payload));
    case BLOCK_PYTHON_PLACE:
        return add_python_place(&definitions->code, payload, size);
    default:
        return DEFINITION_TAKEN;
    }
}
