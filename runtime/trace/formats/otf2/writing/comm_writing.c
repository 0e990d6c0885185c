#include "trace/formats/otf2/writing/comm_writing.h"

#include "base/hash.h"
#include "trace/model/meaning_words.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    LOCATIONS_GROUP,
    SELF_GROUP,
    FIRST_GROUP_OF_RANKS
};

struct written_comm {
    const struct process *process;
    const struct comm *comm;
};

OTF2_CommRef comms_add(struct written_comms *comms, const struct process *process,
                       const struct comm *comm)
{
    uint64_t *number = map_insert(&comms->by_id, comm->id);

    need_memory(number);
    if (!*number) {
        need_memory(ARRAY_PUSH(comms->all, (struct written_comm){process, comm}));
        *number = comms->all.count;
    }
    return (OTF2_CommRef)*number - 1;
}

/* NULL unless all its members are ranks of the run. The world then stands in for it. */
static const struct group *known_group(const struct process *process, uint32_t index)
{
    const struct group *group = process_group(process, index);

    for (size_t i = 0; group && i < group->runs.count; i++) {
        const struct rank_run *ranks = &group->runs.items[i].ranks;
        int64_t last = ranks->first + (int64_t)ranks->stride * (ranks->count - 1);

        if (MIN(ranks->first, last) < 0 || MAX(ranks->first, last) >= process->world_size)
            return NULL;
    }
    return group;
}

static bool joins_two_groups(const struct process *process, const struct comm *comm)
{
    return known_group(process, comm->group) && known_group(process, comm->remote_group);
}

static const struct group *addressed_group(const struct process *process, const struct comm *comm)
{
    return known_group(process, joins_two_groups(process, comm) ? comm->remote_group : comm->group);
}

int32_t rank_in_comm(const struct process *process, const struct comm *comm, int32_t world_rank)
{
    const struct group *group = addressed_group(process, comm);

    if (comm->id == COMM_ID_SELF)
        return world_rank == process->rank ? 0 : UNKNOWN;
    if (group)
        return group_place_of(group, world_rank);
    return world_rank >= 0 && world_rank < process->world_size ? world_rank : UNKNOWN;
}

int32_t size_of_comm(const struct process *process, const struct comm *comm)
{
    const struct group *group = addressed_group(process, comm);

    return comm->id == COMM_ID_SELF ? 1 : group ? group->size : process->world_size;
}

static void write_group(struct written_definitions *definitions, OTF2_GroupRef number,
                        OTF2_GroupType type, const struct group *group)
{
    uint64_t *members = need_bytes((size_t)group->size * sizeof *members);

    for (size_t i = 0; i < group->runs.count; i++) {
        const struct group_run *run = &group->runs.items[i];

        for (int32_t step = 0; step < run->ranks.count; step++)
            members[run->start + step] =
                (uint64_t)(run->ranks.first + (int64_t)run->ranks.stride * step);
    }
    need_success(OTF2_GlobalDefWriter_WriteGroup(
        definitions->writer, number, define_string(definitions, ""), type, OTF2_PARADIGM_MPI,
        OTF2_GROUP_FLAG_NONE, (uint32_t)group->size, members));
    free(members);
}

static OTF2_GroupRef define_group(struct written_comms *comms,
                                  struct written_definitions *definitions,
                                  const struct group *group)
{
    uint64_t *number = map_insert(
        &comms->groups_by_members,
        hash_add_bytes(0, group->runs.items, group->runs.count * sizeof(struct group_run)));

    need_memory(number);
    if (!*number) {
        *number = FIRST_GROUP_OF_RANKS + comms->groups_by_members.count - 1;
        write_group(definitions, (OTF2_GroupRef)*number, OTF2_GROUP_TYPE_COMM_GROUP, group);
    }
    return (OTF2_GroupRef)*number;
}

static void write_identity(struct written_definitions *definitions, OTF2_CommRef number,
                           const struct comm *comm)
{
    char name[PROCESS_TEXT_SIZE], text[PROCESS_TEXT_SIZE];

    snprintf(name, sizeof name, COMM_PROPERTY "%" PRIu32, number);
    snprintf(text, sizeof text, "%" PRIx64 " %s", comm->id, comm_kind_word(comm->kind));
    struct typed_value identity = define_text_value(definitions, text);

    need_success(OTF2_GlobalDefWriter_WriteSystemTreeNodeProperty(definitions->writer, MACHINE_NODE,
                                                                  define_string(definitions, name),
                                                                  identity.type, identity.value));
}

static void write_comm(struct written_comms *comms, struct written_definitions *definitions,
                       OTF2_CommRef number, const struct group *world)
{
    const struct process *process = comms->all.items[number].process;
    const struct comm *comm = comms->all.items[number].comm;
    const uint64_t *world_number = map_find(&comms->by_id, COMM_ID_WORLD);
    OTF2_StringRef name = define_string(definitions, comm->id == COMM_ID_WORLD  ? "MPI_COMM_WORLD"
                                                     : comm->id == COMM_ID_SELF ? "MPI_COMM_SELF"
                                                                                : comm->name ?: "");
    OTF2_GroupRef group =
        comm->id == COMM_ID_SELF
            ? SELF_GROUP
            : define_group(comms, definitions, known_group(process, comm->group) ?: world);
    /* The true parent is not known, but tools take one without any for the world. */
    OTF2_CommRef parent = comm->id != COMM_ID_SELF && world_number && *world_number <= number
                              ? (OTF2_CommRef)*world_number - 1
                              : OTF2_UNDEFINED_COMM;

    if (joins_two_groups(process, comm))
        need_success(OTF2_GlobalDefWriter_WriteInterComm(
            definitions->writer, number, name, group,
            define_group(comms, definitions, process_group(process, comm->remote_group)), parent,
            OTF2_COMM_FLAG_NONE));
    else
        need_success(OTF2_GlobalDefWriter_WriteComm(definitions->writer, number, name, group,
                                                    parent, OTF2_COMM_FLAG_NONE));
    write_identity(definitions, number, comm);
}

void comms_write(struct written_comms *comms, struct written_definitions *definitions,
                 int32_t world_size)
{
    struct group_run all = {{0, 1, world_size}, 0};
    struct group world = {.runs = {&all, 1, 1}, .size = world_size};

    write_group(definitions, LOCATIONS_GROUP, OTF2_GROUP_TYPE_COMM_LOCATIONS, &world);
    write_group(definitions, SELF_GROUP, OTF2_GROUP_TYPE_COMM_SELF, &(struct group){0});
    for (OTF2_CommRef number = 0; number < comms->all.count; number++)
        write_comm(comms, definitions, number, &world);
}
