#include "trace/import/described_comms.h"

#include "base/hash.h"
#include "trace/model/meaning_words.h"

#include <string.h>

uint64_t comm_id_in(const char *text)
{
    char canonical[COMM_ID_TEXT_SIZE];

    if (!text)
        return 0;
    if (strcmp(text, "world") == 0 || strcmp(text, "self") == 0)
        return *text == 'w' ? COMM_ID_WORLD : COMM_ID_SELF;
    uint64_t id = strtoull(text, NULL, 16);
    comm_id_text(id, canonical);
    return strcmp(text, canonical) == 0 ? id : 0;
}

static struct rank_run run_in(const json_t *item)
{
    const json_t *first = json_object_get(item, "first");

    return (struct rank_run){json_is_integer(first) ? (int32_t)json_integer_value(first) : UNKNOWN,
                             (int32_t)json_integer_value(json_object_get(item, "stride")),
                             (int32_t)json_integer_value(json_object_get(item, "count"))};
}

/* Leaves `number` as it is if there are no members. */
static bool add_group(struct process *process, const json_t *members, uint32_t *number)
{
    size_t index = MAX(process->groups.count, 1);

    if (!json_array_size(members))
        return true;
    if (!ARRAY_EXTEND(process->groups, index + 1))
        return false;
    struct group *group = &process->groups.items[index];
    for (size_t i = 0; i < json_array_size(members); i++) {
        struct group_run run = {run_in(json_array_get(members, i)), group->size};

        if (run.ranks.count < 1 || run.ranks.count > RANK_LIMIT - group->size)
            break;
        if (!ARRAY_PUSH(group->runs, run))
            return false;
        group->size += run.ranks.count;
    }
    *number = (uint32_t)index;
    return true;
}

static bool set_members(struct process *process, struct comm *comm, const json_t *item)
{
    if (!add_group(process, json_object_get(item, "members"), &comm->group) ||
        !add_group(process, json_object_get(item, "remote_members"), &comm->remote_group))
        return false;
    if (group_place_of(process_group(process, comm->remote_group), process->rank) != UNKNOWN)
        *comm = (struct comm){comm->id, comm->remote_group, comm->group, 0, comm->name, comm->kind};
    comm->own_rank = group_place_of(process_group(process, comm->group), process->rank);
    /* Its members are unknown, so it must not seem to be the first, which describes it. */
    if (comm->own_rank == UNKNOWN)
        comm->own_rank = comm->id != COMM_ID_SELF;
    return true;
}

static uint64_t key_of(const struct process *process, uint64_t id, const char *name)
{
    return hash_words(hash_add(hash_add(0, (uint64_t)process->rank), id), name);
}

static uint32_t add_comm(struct described_comms *comms, struct process *process, uint64_t id,
                         const char *name, const json_t *item)
{
    size_t number = MAX(process->comms.count, 1);
    uint64_t *slot = map_insert(&comms->numbers, key_of(process, id, name));

    if (!slot || !ARRAY_EXTEND(process->comms, number + 1))
        return 0;
    struct comm *comm = &process->comms.items[number];
    *slot = number;
    comm->id = id;
    comm->kind = comm_kind_of_word(json_string_value(json_object_get(item, "kind")));
    return (!name || (comm->name = strdup(name))) && set_members(process, comm, item)
               ? (uint32_t)number
               : 0;
}

uint32_t described_comm(struct described_comms *comms, struct process *process, uint64_t id,
                        const char *name)
{
    const uint64_t *number = map_find(&comms->numbers, key_of(process, id, name));

    if (LIKELY(number))
        return (uint32_t)*number;
    const uint64_t *place = map_find(&comms->places, id);
    return add_comm(comms, process, id, name, place ? json_array_get(comms->list, *place) : NULL);
}

static int compare_with_output(const void *rank, const void *output)
{
    int32_t other = ((const struct import_output *)output)->process.rank;

    return COMPARE(*(const int32_t *)rank, other);
}

bool described_comms_start(struct described_comms *comms, struct import *import, const json_t *run)
{
    *comms = (struct described_comms){.list = json_object_get(run, "communicators")};
    for (size_t i = 0; i < json_array_size(comms->list); i++) {
        const json_t *item = json_array_get(comms->list, i);
        uint64_t id = comm_id_in(json_string_value(json_object_get(item, "id")));
        uint64_t *place = map_insert(&comms->places, id);
        int32_t first = run_in(json_array_get(json_object_get(item, "members"), 0)).first;
        struct import_output *output = bsearch(&first, import->outputs.items, import->outputs.count,
                                               sizeof *output, compare_with_output);

        if (!place)
            return false;
        *place = i;
        if (id && output &&
            !add_comm(comms, &output->process, id, json_string_value(json_object_get(item, "name")),
                      item))
            return false;
    }
    return true;
}

void described_comms_free(struct described_comms *comms)
{
    map_free(&comms->places);
    map_free(&comms->numbers);
}
