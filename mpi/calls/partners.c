#include "mpi/calls/partners.h"

#include <errno.h>
#include <stdlib.h>

enum {
    CACHE_BITS = 8,
    INDEX_BITS = 16
};

/* An entry is one word, so threads need no lock: a group's handle, and its index. */
static uint64_t cached_groups[1 << CACHE_BITS];

static uint64_t *entry_of(uintptr_t handle)
{
    return &cached_groups[handle * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CACHE_BITS)];
}

uint32_t partners_in_group(MPI_Group group)
{
    uint64_t *entry = entry_of((uintptr_t)group), key = (uint64_t)(uintptr_t)group << INDEX_BITS;
    uint64_t cached = __atomic_load_n(entry, __ATOMIC_RELAXED) ^ key;

    /* The error is for the program's call to report, to the window's handler. */
    if (!group || group == MPI_GROUP_NULL)
        return 0;
    if (LIKELY(!(cached >> INDEX_BITS)))
        return (uint32_t)cached;
    int saved_errno = errno, size = 0;
    REAL(Group_size)(group, &size);
    uint32_t index = group_of_members(group, NULL, size).index;
    if (!(index >> INDEX_BITS))
        __atomic_store_n(entry, key | index, __ATOMIC_RELAXED);
    errno = saved_errno;
    return index;
}

void partners_forget_group(uintptr_t handle)
{
    __atomic_store_n(entry_of(handle), 0, __ATOMIC_RELAXED);
}

/* These three return `*count` ranks of the communicator, for the caller to free, or NULL. */
static int *sources_in_grid(MPI_Comm comm, int *count)
{
    int dimensions = 0;

    REAL(Cartdim_get)(comm, &dimensions);
    int *ranks = calloc(2 * (size_t)dimensions + 1, sizeof *ranks);
    for (int i = 0; ranks && i < dimensions; i++)
        REAL(Cart_shift)(comm, i, 1, &ranks[i], &ranks[dimensions + i]);
    *count = 2 * dimensions;
    return ranks;
}

static int *sources_in_graph(MPI_Comm comm, int own_rank, int *count)
{
    REAL(Graph_neighbors_count)(comm, own_rank, count);
    int *ranks = calloc((size_t)*count + 1, sizeof *ranks);
    if (ranks)
        REAL(Graph_neighbors)(comm, own_rank, *count, ranks);
    return ranks;
}

static int *sources_in_distributed_graph(MPI_Comm comm, int *count)
{
    int out = 0, is_weighted;

    REAL(Dist_graph_neighbors_count)(comm, count, &out, &is_weighted);
    int *ranks = calloc(2 * ((size_t)*count + (size_t)out) + 1, sizeof *ranks);
    if (!ranks)
        return NULL;
    int *weights = ranks + *count, *targets = weights + *count;
    REAL(Dist_graph_neighbors)(comm, *count, ranks, weights, out, targets, targets + out);
    return ranks;
}

static int compare_ranks(const void *left, const void *right)
{
    return COMPARE(*(const int *)left, *(const int *)right);
}

/* Leaves each process once, without MPI_PROC_NULL, and returns how many that is. */
static int keep_distinct(int *ranks, int count)
{
    int kept = 0;

    qsort(ranks, (size_t)count, sizeof *ranks, compare_ranks);
    for (int i = 0; i < count; i++)
        if (ranks[i] >= 0 && (!kept || ranks[i] != ranks[kept - 1]))
            ranks[kept++] = ranks[i];
    return kept;
}

static uint32_t find_sources(MPI_Comm comm, int own_rank)
{
    int topology = MPI_UNDEFINED, count = 0;
    uint32_t index = 0;
    MPI_Group group;

    REAL(Topo_test)(comm, &topology);
    int *ranks = topology == MPI_CART         ? sources_in_grid(comm, &count)
                 : topology == MPI_GRAPH      ? sources_in_graph(comm, own_rank, &count)
                 : topology == MPI_DIST_GRAPH ? sources_in_distributed_graph(comm, &count)
                                              : NULL;
    if (ranks && REAL(Comm_group)(comm, &group) == MPI_SUCCESS) {
        index = group_of_members(group, ranks, keep_distinct(ranks, count)).index;
        REAL(Group_free)(&group);
    }
    free(ranks);
    return index;
}

/* MPI lets only one thread at a time start a collective on a communicator. */
uint32_t partners_in_topology(struct known_comm *on, MPI_Comm comm)
{
    if (UNLIKELY(!on->sources) && on->index) {
        int saved_errno = errno;

        on->sources = find_sources(comm, on->rank);
        errno = saved_errno;
    }
    return on->sources;
}
