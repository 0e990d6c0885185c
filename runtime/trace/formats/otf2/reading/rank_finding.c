#include "trace/formats/otf2/reading/rank_finding.h"

#include "base/hash.h"
#include "trace/model/meaning_words.h"

#include <string.h>

/* As our own ids, which JSON's readers can hold. */
#define COMM_ID_MASK ((UINT64_C(1) << 52) - 1)

struct rank_search {
    struct archive_definitions *definitions;
    archive_rank_list ranks;
    int32_t mpi_ranks;
};

static bool is_of_mpi(const struct group_definition *group, OTF2_GroupType type)
{
    return group && group->type == type && group->paradigm == OTF2_PARADIGM_MPI;
}

static void add_thread(struct rank_search *search, int32_t rank,
                       struct location_definition *location)
{
    if (rank >= RANK_LIMIT)
        give_up("there are more ranks than the limit of %d", RANK_LIMIT);
    need_memory(ARRAY_EXTEND(search->ranks, (size_t)rank + 1));
    struct archive_rank *found = &search->ranks.items[rank];
    struct process_definition *process =
        definition_of(&search->definitions->processes, location->process);

    if (process && process->rank == UNKNOWN)
        process->rank = rank;
    found->process = found->process ?: process;
    location->rank = rank;
    location->thread = (uint32_t)found->threads.count;
    need_memory(ARRAY_PUSH(found->threads, location));
}

static void add_mpi_ranks(struct rank_search *search)
{
    const struct archive_definitions *definitions = search->definitions;
    const struct group_definition *world =
        definition_of(&definitions->rank_lists, OTF2_PARADIGM_MPI);

    search->mpi_ranks = world ? (int32_t)MIN(world->count, RANK_LIMIT) : 0;
    need_memory(ARRAY_EXTEND(search->ranks, (size_t)search->mpi_ranks));
    for (int32_t rank = 0; rank < search->mpi_ranks; rank++) {
        struct location_definition *location =
            definition_of(&definitions->locations, world->members[rank]);

        if (location && location->rank == UNKNOWN)
            add_thread(search, rank, location);
    }
}

static int compare_locations(const void *left, const void *right)
{
    const struct location_definition *a = *(struct location_definition *const *)left;
    const struct location_definition *b = *(struct location_definition *const *)right;
    bool a_is_thread = a->type == OTF2_LOCATION_TYPE_CPU_THREAD;
    bool b_is_thread = b->type == OTF2_LOCATION_TYPE_CPU_THREAD;

    return COMPARE(b_is_thread, a_is_thread) ?: COMPARE(a->process, b->process) ?: COMPARE(a->reference, b->reference);
}

/* A GPU belongs to the process that uses it, and the metrics of a node go to a rank on that node.
 * Any other process becomes a rank of its own. */
static int32_t rank_for(const struct rank_search *search,
                        const struct location_definition *location)
{
    const struct definition_table *processes = &search->definitions->processes;
    const struct process_definition *process = definition_of(processes, location->process);
    const struct process_definition *creator =
        process ? definition_of(processes, process->creator) : NULL;

    if (process && process->rank != UNKNOWN)
        return process->rank;
    if (creator && creator->rank != UNKNOWN && process->type != OTF2_LOCATION_GROUP_TYPE_PROCESS)
        return creator->rank;
    if (location->type != OTF2_LOCATION_TYPE_METRIC)
        return (int32_t)search->ranks.count;
    for (size_t rank = 0; process && rank < search->ranks.count; rank++)
        if (search->ranks.items[rank].process &&
            search->ranks.items[rank].process->node == process->node)
            return (int32_t)rank;
    return 0;
}

static void add_other_locations(struct rank_search *search)
{
    const struct definition_table *locations = &search->definitions->locations;
    struct location_definition **sorted = need_bytes(locations->all.count * sizeof(void *));

    for (size_t i = 0; i < locations->all.count; i++)
        sorted[i] = locations->all.items[i];
    if (!search->definitions->is_ours)
        qsort(sorted, locations->all.count, sizeof(void *), compare_locations);
    for (size_t i = 0; i < locations->all.count; i++)
        if (sorted[i]->rank == UNKNOWN)
            add_thread(search, rank_for(search, sorted[i]), sorted[i]);
    free(sorted);
}

static void find_members(const struct rank_search *search, struct group_definition *group)
{
    for (uint32_t i = 0; i < group->count && i < RANK_LIMIT; i++)
        need_memory(group_add_member(&group->ranks, group->members[i] < (uint64_t)search->mpi_ranks
                                                        ? (int32_t)group->members[i]
                                                        : UNKNOWN));
}

static bool may_be_world(const struct rank_search *search, const struct comm_definition *comm)
{
    const struct group_definition *group =
        definition_of(&search->definitions->groups, comm->groups[0]);
    const struct group_run *run =
        group && group->ranks.runs.count == 1 ? group->ranks.runs.items : NULL;

    return run && run->ranks.first == 0 && run->ranks.stride == 1 &&
           run->ranks.count == search->mpi_ranks && comm->groups[1] == OTF2_UNDEFINED_GROUP;
}

static void identify_comms(struct rank_search *search)
{
    struct archive_definitions *definitions = search->definitions;
    struct comm_definition *world = NULL;

    for (size_t i = 0; i < definitions->comms.all.count; i++) {
        struct comm_definition *comm = definitions->comms.all.items[i];
        const struct group_definition *group = definition_of(&definitions->groups, comm->groups[0]);

        comm->id = is_of_mpi(group, OTF2_GROUP_TYPE_COMM_SELF)
                       ? COMM_ID_SELF
                       : hash_add(COMM_OF_MPI, i) & COMM_ID_MASK;
        if (may_be_world(search, comm) &&
            (!strcmp(string_of(definitions, comm->name), "MPI_COMM_WORLD") ||
             (!world && comm->parent == OTF2_UNDEFINED_COMM)))
            world = comm;
    }
    if (world)
        world->id = COMM_ID_WORLD;
    for (size_t i = 0; i < definitions->windows.all.count; i++) {
        struct comm_definition *window = definitions->windows.all.items[i];
        const struct comm_definition *comm = definition_of(&definitions->comms, window->parent);

        window->id = hash_add(hash_add(0, COMM_OF_WINDOW), i) & COMM_ID_MASK;
        window->groups[0] = comm ? comm->groups[0] : OTF2_UNDEFINED_GROUP;
    }
}

static void restore_own_comms(struct archive_definitions *definitions)
{
    for (size_t i = 0; i < definitions->node_properties.count; i++) {
        const struct property *property = &definitions->node_properties.items[i];
        const char *name = string_of(definitions, property->name);
        char *rest;

        if (property->type != OTF2_TYPE_STRING ||
            strncmp(name, COMM_PROPERTY, strlen(COMM_PROPERTY)) != 0)
            continue;
        struct comm_definition *comm =
            definition_of(&definitions->comms, strtoull(name + strlen(COMM_PROPERTY), NULL, 10));

        if (!comm)
            continue;
        comm->id =
            strtoull(string_of(definitions, property->value.stringRef), &rest, 16) ?: comm->id;
        comm->kind = comm_kind_of_word(rest + strspn(rest, " "));
    }
}

archive_rank_list find_ranks(struct archive_definitions *definitions)
{
    struct rank_search search = {.definitions = definitions};

    add_mpi_ranks(&search);
    add_other_locations(&search);
    for (size_t i = 0; i < definitions->groups.all.count; i++)
        if (is_of_mpi(definitions->groups.all.items[i], OTF2_GROUP_TYPE_COMM_GROUP))
            find_members(&search, definitions->groups.all.items[i]);
    identify_comms(&search);
    if (!definitions->is_ours)
        return search.ranks;
    restore_own_comms(definitions);
    /* The stand-in for a rank that our trace lacked has no properties. */
    for (struct archive_rank *rank = search.ranks.items;
         rank < search.ranks.items + search.ranks.count; rank++)
        if (rank->process && !rank->process->properties.count)
            rank->threads.count = 0;
    return search.ranks;
}
