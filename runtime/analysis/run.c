#include "analysis/run.h"

#include "base/compiler.h"
#include "base/files.h"

ptrdiff_t run_index_of(const struct run *run, int32_t rank)
{
    size_t low = 0, high = run->ranks.count;

    if (rank >= 0 && (size_t)rank < high && run->ranks.items[rank].process->rank == rank)
        return rank;
    while (low < high) {
        size_t middle = (low + high) / 2;

        if (run->ranks.items[middle].process->rank < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low < run->ranks.count && run->ranks.items[low].process->rank == rank ? (ptrdiff_t)low
                                                                                 : -1;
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

enum kernel_track kernel_track_of(const struct thread *thread)
{
    return thread->kind != TRACK_NAMED                   ? NO_KERNEL_TRACK
           : text_ends_with(thread->name, " samples")    ? TRACK_OF_SAMPLES
           : text_ends_with(thread->name, " scheduling") ? TRACK_OF_SCHEDULING
                                                         : NO_KERNEL_TRACK;
}
