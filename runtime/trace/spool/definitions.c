#include "trace/spool/definitions.h"

#include "base/compiler.h"

#include <stdio.h>
#include <string.h>

/* Far beyond any real time, and far enough below overflow for all sums of times. */
#define TIME_LIMIT_NS (INT64_C(1) << 59)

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
        {"clock", process->clock_name, sizeof process->clock_name},
        {"rings", definitions->ring_path, sizeof definitions->ring_path},
    };

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (strcmp(key, texts[i].key) == 0)
            snprintf(texts[i].text, texts[i].size, "%s", value);
    if (strcmp(key, "rank") == 0)
        process->rank = rank_number(value);
    else if (strcmp(key, "world_size") == 0)
        process->world_size = rank_number(value);
    else if (strcmp(key, "pid") == 0)
        process->system_id = strtoll(value, NULL, 10);
    else if (strcmp(key, "clock_id") == 0)
        process->clock_id = strtoull(value, NULL, 10) & INT64_MAX;
    else if (strcmp(key, "finished") == 0)
        process->finished = strcmp(value, "0") != 0;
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

static enum definition_result add_thread(struct definitions *definitions, const char *payload)
{
    struct process *process = definitions->process;
    struct thread_block block;

    memcpy(&block, payload, sizeof block);
    if (block.thread > definitions->id_limit)
        return DEFINITION_INVALID;
    if (!ARRAY_EXTEND(process->threads, (size_t)block.thread + 1))
        return DEFINITION_NO_MEMORY;
    process->threads.items[block.thread].system_id = block.system_id;
    memcpy(process->threads.items[block.thread].name, block.name, sizeof block.name);
    return DEFINITION_TAKEN;
}

static enum definition_result add_site(struct definitions *definitions, const char *payload,
                                       size_t size)
{
    struct process *process = definitions->process;
    struct site_block block;
    size_t starts[4], length = 0;

    memcpy(&block, payload, sizeof block);
    payload += sizeof block;
    size -= sizeof block;
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (length >= size || strlen(payload + length) > SITE_TEXT_LIMIT)
            return DEFINITION_INVALID;
        starts[i] = length;
        length += strlen(payload + length) + 1;
    }
    if (block.site > definitions->id_limit)
        return DEFINITION_INVALID;
    char *texts = ARRAY_EXTEND(process->sites, (size_t)block.site + 1) ? malloc(length) : NULL;
    if (!texts)
        return DEFINITION_NO_MEMORY;
    memcpy(texts, payload, length);
    free(process->sites.items[block.site].name);
    process->sites.items[block.site] =
        (struct site){texts, texts + starts[1], texts + starts[2], texts + starts[3], block.line};
    return DEFINITION_TAKEN;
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
    return ARRAY_PUSH(process->markers, marker) ? DEFINITION_TAKEN : DEFINITION_NO_MEMORY;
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

static enum definition_result add_comm(struct definitions *definitions, const char *payload)
{
    struct process *process = definitions->process;
    struct comm_block block;

    memcpy(&block, payload, sizeof block);
    if (!block.comm || block.comm > definitions->id_limit || block.own_rank < 0 ||
        block.own_rank >= RANK_LIMIT || process_comm(process, block.comm))
        return DEFINITION_INVALID;
    if (!ARRAY_EXTEND(process->comms, (size_t)block.comm + 1))
        return DEFINITION_NO_MEMORY;
    process->comms.items[block.comm] =
        (struct comm){block.id, block.group, block.remote_group, block.own_rank, NULL};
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
    return comm->name ? DEFINITION_TAKEN : DEFINITION_NO_MEMORY;
}

enum definition_result definitions_add(struct definitions *definitions, uint32_t type,
                                       const char *payload, size_t size)
{
    switch (type) {
    case BLOCK_PROPERTIES:
        return add_properties(definitions, payload, payload + size);
    case BLOCK_THREAD:
        return add_thread(definitions, payload);
    case BLOCK_SITE:
        return add_site(definitions, payload, size);
    case BLOCK_CALIBRATION:
        return add_calibration(definitions->process, payload);
    case BLOCK_MARKER:
        return add_marker(definitions->process, payload);
    case BLOCK_GROUP:
        return add_group(definitions, payload, size);
    case BLOCK_COMM:
        return add_comm(definitions, payload);
    case BLOCK_COMM_NAME:
        return add_comm_name(definitions->process, payload);
    default:
        return DEFINITION_TAKEN;
    }
}
