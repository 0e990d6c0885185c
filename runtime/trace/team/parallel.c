#include "trace/team/parallel.h"

#include "base/compiler.h"

#include <pthread.h>
#include <sched.h>

int32_t useful_threads(size_t tasks)
{
    cpu_set_t cores;
    int core_count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;

    return (int32_t)MIN((size_t)MIN(core_count, THREAD_LIMIT), tasks);
}

int32_t spare_cores_per_thread(size_t tasks)
{
    return useful_threads(THREAD_LIMIT) / useful_threads(MAX(tasks, 1U)) - 1;
}

struct tasks {
    bool (*work)(void *context, size_t index, size_t worker);
    void *context;
    size_t count, next, workers;
    bool failed;
};

static void *take_tasks(void *argument)
{
    struct tasks *tasks = argument;
    size_t worker = __atomic_fetch_add(&tasks->workers, 1, __ATOMIC_RELAXED);

    for (size_t index;
         (index = __atomic_fetch_add(&tasks->next, 1, __ATOMIC_RELAXED)) < tasks->count;)
        if (!tasks->work(tasks->context, index, worker))
            __atomic_store_n(&tasks->failed, true, __ATOMIC_RELAXED);
    return NULL;
}

bool for_each_in_parallel(size_t count, bool (*work)(void *context, size_t index, size_t worker),
                          void *context)
{
    struct tasks tasks = {.work = work, .context = context, .count = count};
    pthread_t threads[THREAD_LIMIT];
    size_t workers = (size_t)useful_threads(count);
    size_t started = 0;

    while (started + 1 < workers &&
           pthread_create(&threads[started], NULL, take_tasks, &tasks) == 0)
        started++;
    take_tasks(&tasks);
    while (started)
        pthread_join(threads[--started], NULL);
    return !tasks.failed;
}
