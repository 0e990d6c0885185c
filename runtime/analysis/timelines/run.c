#include "analysis/timelines/run.h"

#include "base/binary_search.h"

static bool is_lower_rank(const void *ranks, size_t index, int64_t rank)
{
    return ((const struct run_rank *)ranks)[index].process->rank < rank;
}

ptrdiff_t run_index_of(const struct run *run, int32_t rank)
{
    const struct run_rank *ranks = run->ranks.items;
    size_t count = run->ranks.count;
    size_t index = count ? (size_t)((int64_t)rank - ranks->process->rank) : 0;

    if (index < count && ranks[index].process->rank == rank)
        return (ptrdiff_t)index;
    index = lower_bound(ranks, 0, count, rank, is_lower_rank);
    return index < count && ranks[index].process->rank == rank ? (ptrdiff_t)index : -1;
}

struct losses run_losses(const struct run *run)
{
    struct losses all = {0};

    for (size_t i = 0; i < run->ranks.count; i++) {
        struct losses losses = losses_of_final_rank(run->ranks.items[i].process);
        losses_add(&all, &losses);
    }
    return all;
}
