#include "mpi/calls/groups.h"

#include "base/array.h"
#include "base/hash.h"
#include "base/map.h"
#include "mpi/calls/sessions.h"
#include "record/session/session.h"

#include <pthread.h>

typedef ARRAY(struct rank_run) run_list;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct map index_by_hash;

static bool add_member(run_list *runs, int32_t rank)
{
    struct rank_run *last = runs->count ? &runs->items[runs->count - 1] : NULL;

    if (last && last->count == 1 && (last->first < 0) == (rank < 0))
        last->stride = rank - last->first;
    if (!last || rank != last->first + last->stride * last->count ||
        (last->first < 0) != (rank < 0))
        return ARRAY_PUSH(*runs, (struct rank_run){rank, 1, 1});
    last->count++;
    return true;
}

static bool find_runs(MPI_Group group, const int *members, int size, run_list *runs)
{
    enum {
        BATCH = 256
    };
    int ranks[BATCH], world_ranks[BATCH];
    MPI_Group world;
    bool found = world_group_take(&world);

    if (!found)
        return false;
    /* Open MPI searches the world for every rank; for the world itself that is quadratic. */
    bool is_world = group == world && !members;
    if (is_world)
        found = ARRAY_PUSH(*runs, (struct rank_run){0, 1, size});
    for (int first = 0; found && !is_world && first < size; first += BATCH) {
        int count = MIN(size - first, BATCH);
        for (int i = 0; i < count; i++)
            ranks[i] = members ? members[first + i] : first + i;
        found = REAL(Group_translate_ranks)(group, count, ranks, world, world_ranks) == MPI_SUCCESS;
        for (int i = 0; found && i < count; i++)
            found = add_member(runs, world_ranks[i] == MPI_UNDEFINED ? -1 : world_ranks[i]);
    }
    world_group_release(&world);
    return found;
}

static uint32_t intern(uint64_t hash, const run_list *runs)
{
    pthread_mutex_lock(&mutex);
    uint64_t *index = map_insert(&index_by_hash, hash);
    if (index && !*index) {
        *index = session_number_group();
        session_define(BLOCK_GROUP, &(struct group_block){.group = (uint32_t)*index}, runs->items,
                       runs->count * sizeof *runs->items);
    }
    uint32_t result = index ? (uint32_t)*index : 0;
    pthread_mutex_unlock(&mutex);
    return result;
}

struct known_group group_of_members(MPI_Group group, const int *members, int count)
{
    struct known_group known = {.size = count};
    run_list runs = {0};

    if (find_runs(group, members, count, &runs)) {
        for (const struct rank_run *run = runs.items; run && run < runs.items + runs.count; run++)
            known.hash = hash_add(
                hash_add(hash_add(known.hash, (uint32_t)run->first), (uint32_t)run->stride),
                (uint32_t)run->count);
        known.index = intern(known.hash, &runs);
    }
    ARRAY_FREE(runs);
    return known;
}

struct known_group group_take(MPI_Group group)
{
    int size = 0;

    REAL(Group_size)(group, &size);
    struct known_group known = group_of_members(group, NULL, size);
    REAL(Group_free)(&group);
    return known;
}
