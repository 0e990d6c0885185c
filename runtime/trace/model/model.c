#include "trace/model/model.h"

#include "base/binary_search.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void process_free(struct process *process)
{
    for (size_t i = 0; i < process->sites.count; i++)
        free(process->sites.items[i].name);
    for (size_t i = 0; i < process->groups.count; i++)
        ARRAY_FREE(process->groups.items[i].runs);
    for (size_t i = 0; i < process->comms.count; i++)
        free(process->comms.items[i].name);
    for (size_t i = 0; i < process->subprocesses.count; i++)
        free(process->subprocesses.items[i].name);
    for (size_t i = 0; i < process->sync_points.count; i++)
        free(process->sync_points.items[i].name);
    free(process->clock_description);
    ARRAY_FREE(process->facts);
    ARRAY_FREE(process->metadata);
    ARRAY_FREE(process->subprocesses);
    ARRAY_FREE(process->sync_points);
    ARRAY_FREE(process->markers);
    ARRAY_FREE(process->sites);
    ARRAY_FREE(process->threads);
    ARRAY_FREE(process->groups);
    ARRAY_FREE(process->comms);
}

/* Copies the texts into one allocation, which it returns, and points them at their copies. */
static char *join_texts(const char **texts, size_t count)
{
    size_t size = 0;

    for (size_t i = 0; i < count; i++)
        size += strlen(texts[i] ? texts[i] : "") + 1;
    char *joined = malloc(size), *at = joined;
    for (size_t i = 0; joined && i < count; i++) {
        const char *text = texts[i] ? texts[i] : "";

        texts[i] = at;
        at = stpcpy(at, text) + 1;
    }
    return joined;
}

bool process_set_site(struct process *process, uint32_t site, const char *const texts[4],
                      uint32_t line)
{
    const char *copies[] = {texts[0], texts[1], texts[2], texts[3]};
    char *name = ARRAY_EXTEND(process->sites, (size_t)site + 1) ? join_texts(copies, 4) : NULL;

    if (!name)
        return false;
    struct site *known = &process->sites.items[site];
    free(known->name);
    *known = (struct site){name, copies[1], copies[2], copies[3], line, known->meaning};
    return true;
}

bool process_add_subprocess(struct process *process, struct subprocess subprocess)
{
    const char *copies[] = {subprocess.name, subprocess.labels, subprocess.pid_text};

    if (!ARRAY_RESERVE(process->subprocesses, process->subprocesses.count + 1))
        return false;
    subprocess.name = join_texts(copies, 3);
    subprocess.labels = copies[1];
    subprocess.pid_text = copies[2];
    if (subprocess.name)
        process->subprocesses.items[process->subprocesses.count++] = subprocess;
    return subprocess.name;
}

bool process_add_sync_point(struct process *process, struct sync_point_block at, const char *name)
{
    struct sync_point point = {at, strdup(name)};

    if (point.name && ARRAY_PUSH(process->sync_points, point))
        return true;
    free(point.name);
    return false;
}

void process_note_damage(struct process *process, uint64_t offset)
{
    if (!process->damaged_blocks++)
        process->first_damage_offset = offset;
}

int64_t process_local_ns(const struct process *process, uint64_t ticks)
{
    return calibrated_ns(&process->calibration, calibration_ns_per_tick(&process->calibration),
                         ticks);
}

const struct group *process_group(const struct process *process, uint32_t group)
{
    return group < process->groups.count && process->groups.items[group].size
               ? &process->groups.items[group]
               : NULL;
}

int32_t group_place_of(const struct group *group, int32_t rank)
{
    for (size_t i = 0; group && i < group->runs.count; i++) {
        const struct group_run *run = &group->runs.items[i];
        int64_t distance = (int64_t)rank - run->ranks.first;
        int64_t steps = run->ranks.stride ? distance / run->ranks.stride : 0;

        if (run->ranks.first >= 0 && steps >= 0 && steps < run->ranks.count &&
            steps * run->ranks.stride == distance)
            return run->start + (int32_t)steps;
    }
    return UNKNOWN;
}

static bool extend_run(struct rank_run *run, int32_t rank)
{
    if (run->first < 0 || rank < 0)
        return false;
    if (run->count == 1)
        run->stride = rank - run->first;
    if (rank != run->first + run->stride * run->count)
        return false;
    run->count++;
    return true;
}

bool group_add_member(struct group *group, int32_t rank)
{
    bool is_added =
        (group->runs.count && extend_run(&group->runs.items[group->runs.count - 1].ranks, rank)) ||
        ARRAY_PUSH(group->runs, (struct group_run){{rank, 1, 1}, group->size});

    group->size += is_added;
    return is_added;
}

static bool starts_by(const void *runs, size_t index, int64_t rank)
{
    return ((const struct group_run *)runs)[index].start <= rank;
}

int32_t process_world_rank_by_group(const struct process *process, const struct comm *comm,
                                    int32_t rank)
{
    const struct group *group = process_group(process, comm->remote_group ?: comm->group);

    if (!group || rank >= group->size)
        return UNKNOWN;
    const struct group_run *run =
        &group->runs
             .items[lower_bound(group->runs.items, 1, group->runs.count, rank, starts_by) - 1];
    int64_t world_rank = run->ranks.first + (int64_t)run->ranks.stride * (rank - run->start);
    return world_rank >= 0 && world_rank < RANK_LIMIT ? (int32_t)world_rank : UNKNOWN;
}

const char *site_name(const struct site *site)
{
    return site && site->name && *site->name ? site->name : UNNAMED_SITE;
}

const char *site_category(const struct site *site)
{
    return site && site->name ? site->category : "span";
}

bool process_calls(const struct process *process, enum library library)
{
    for (size_t i = 0; i < process->sites.count; i++)
        if (process->sites.items[i].meaning.library == library)
            return true;
    return false;
}

struct meaning meaning_made_valid(struct meaning meaning)
{
    bool is_call = meaning.kind >= KIND_OTHER_CALL && meaning.kind < KIND_COUNT;

    if (!meaning.library || meaning.library >= LIBRARY_COUNT)
        return (struct meaning){.kind = meaning.kind < KIND_OTHER_CALL ? meaning.kind : KIND_SPAN};
    return (struct meaning){is_call ? meaning.kind : KIND_OTHER_CALL, meaning.library,
                            meaning.traits % (1 << CALL_TRAIT_COUNT)};
}

/* A collective has no tag, which leaves that field for the meaning. */
struct meaning start_meaning(const struct event *start)
{
    uint32_t packed = (uint32_t)start->tag;

    return meaning_made_valid(
        (struct meaning){(uint8_t)packed, (uint8_t)(packed >> 8), (uint16_t)(packed >> 16)});
}

void start_describe_collective(struct event *start, const struct event *end, struct meaning meaning)
{
    start->flags = EVENT_IS_COLLECTIVE;
    start->comm = end->comm;
    start->ordinal = end->ordinal;
    start->peer = end->peer;
    start->bytes = end->bytes;
    start->tag = (int32_t)meaning_packed(meaning);
}

void comm_id_text(uint64_t id, char text[COMM_ID_TEXT_SIZE])
{
    if (id == COMM_ID_WORLD || id == COMM_ID_SELF)
        stpcpy(text, id == COMM_ID_WORLD ? "world" : "self");
    else
        snprintf(text, COMM_ID_TEXT_SIZE, "%013" PRIx64, id);
}
