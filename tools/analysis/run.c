#include "analysis/run.h"

#include "base/compiler.h"
#include "base/files.h"
#include "trace/thread_team.h"

#include <pthread.h>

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

struct shift {
    bool (*work)(void *context, size_t index, size_t worker);
    void *context;
    size_t count, next, workers;
    bool failed;
};

static void *take_ranks(void *argument)
{
    struct shift *shift = argument;
    size_t worker = __atomic_fetch_add(&shift->workers, 1, __ATOMIC_RELAXED);

    for (size_t index;
         (index = __atomic_fetch_add(&shift->next, 1, __ATOMIC_RELAXED)) < shift->count;)
        if (!shift->work(shift->context, index, worker))
            __atomic_store_n(&shift->failed, true, __ATOMIC_RELAXED);
    return NULL;
}

bool run_for_each_rank(const struct run *run,
                       bool (*work)(void *context, size_t index, size_t worker), void *context)
{
    struct shift shift = {.work = work, .context = context, .count = run->ranks.count};
    pthread_t threads[RUN_WORKER_LIMIT];
    size_t workers = MIN((size_t)useful_threads(shift.count), RUN_WORKER_LIMIT);
    size_t started = 0;

    while (started + 1 < workers &&
           pthread_create(&threads[started], NULL, take_ranks, &shift) == 0)
        started++;
    take_ranks(&shift);
    while (started)
        pthread_join(threads[--started], NULL);
    return !shift.failed;
}

enum kernel_track kernel_track_of(const struct thread *thread)
{
    return thread->kind != TRACK_NAMED                   ? NO_KERNEL_TRACK
           : text_ends_with(thread->name, " samples")    ? TRACK_OF_SAMPLES
           : text_ends_with(thread->name, " scheduling") ? TRACK_OF_SCHEDULING
                                                         : NO_KERNEL_TRACK;
}
