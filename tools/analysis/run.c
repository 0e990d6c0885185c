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

enum kernel_track kernel_track_of(const struct thread *thread)
{
    return thread->kind != TRACK_NAMED                   ? NO_KERNEL_TRACK
           : text_ends_with(thread->name, " samples")    ? TRACK_OF_SAMPLES
           : text_ends_with(thread->name, " scheduling") ? TRACK_OF_SCHEDULING
                                                         : NO_KERNEL_TRACK;
}
