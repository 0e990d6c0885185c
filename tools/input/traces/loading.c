/* Reads all files of a set, on all cores. */
#include "input/traces/statements.h"
#include "input/traces/trace_set.h"
#include "terminal/progress.h"
#include "trace/team/parallel.h"

#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

enum {
    PROGRESS_INTERVAL_NS = 100000000
};

struct work {
    struct trace_set *set;
    struct import_space *space;
    atomic_size_t next;
    atomic_uint_fast64_t bytes_done;
};

static void *load_some(void *context)
{
    struct work *work = context;

    for (size_t i; (i = work->next++) < work->set->files.count;)
        trace_file_load(work->set->files.items[i], work->space,
                        spare_cores_per_thread(work->set->files.count), &work->bytes_done);
    return NULL;
}

static void wait_for(pthread_t thread, const struct work *work, uint64_t total_bytes)
{
    struct timespec until;

    do {
        progress_show("reading", (double)work->bytes_done / (double)(total_bytes + 1));
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_nsec += PROGRESS_INTERVAL_NS;
        until.tv_sec += until.tv_nsec / 1000000000;
        until.tv_nsec %= 1000000000;
    } while (pthread_timedjoin_np(thread, NULL, &until) != 0);
}

static bool load_all(struct trace_set *set)
{
    struct work work = {.set = set, .space = import_space_new(IMPORT_MEMORY_SIZE)};
    pthread_t threads[THREAD_LIMIT];
    size_t started = 0, wanted = (size_t)useful_threads(set->files.count);
    uint64_t total_bytes = 0;
    bool shows_progress = progress_is_shown();
    struct stat status;

    if (!work.space)
        return out_of_memory();
    allow_most_open_files();
    FOR_EACH_FILE (set, file)
        total_bytes += stat(file->path, &status) == 0 ? (uint64_t)status.st_size : 0;
    /* This thread either shows the progress or helps. */
    wanted -= !shows_progress;
    while (started < wanted && pthread_create(&threads[started], NULL, load_some, &work) == 0)
        started++;
    if (!started || !shows_progress)
        load_some(&work);
    while (started)
        wait_for(threads[--started], &work, total_bytes);
    progress_clear();
    import_space_release(work.space);
    return true;
}

static bool is_merged_output(const struct trace_file *file)
{
    return !file->was_named && trace_file_is_merged(file);
}

static bool is_earlier_result(const struct trace_set *set, const struct trace_file *file)
{
    if (!is_merged_output(file))
        return false;
    FOR_EACH_FILE (set, other)
        if (other->readers.count && !is_merged_output(other))
            return true;
    return false;
}

/* Folders also hold settings, results and what we wrote earlier. */
static bool is_bystander(const struct trace_set *set, const struct trace_file *file)
{
    bool is_empty_list = file->readers.count && !file->is_ours && !file->totals.events &&
                         !file->keys.count && !trace_file_is_cut_short(file);

    if ((file->is_no_trace || is_empty_list) && !file->was_named &&
        !strstr(base_name(file->path), ".trace.")) {
        notice("leaving out %s, which is no trace", file->path);
        return true;
    }
    if (!is_earlier_result(set, file))
        return false;
    notice("leaving out %s, which is the result of an earlier merge", file->path);
    return true;
}

bool load_files(struct trace_set *set)
{
    size_t kept = 0;

    if (set->convert)
        set->convert(set);
    if (!(set->load_elsewhere ?: load_all)(set))
        return false;
    FOR_EACH_FILE (set, file)
        if (is_earlier_result(set, file) && is_same_file(set->options.output_path, file->path))
            set->holds_output = false;
    trace_set_drop(set, is_bystander);
    if (!ARRAY_RESERVE(set->unreadable, set->files.count))
        return out_of_memory();
    set->is_intact = true;
    FOR_EACH_FILE (set, file) {
        set->is_intact &= trace_file_report(file);
        if (file->readers.count)
            set->files.items[kept++] = file;
        else
            set->unreadable.items[set->unreadable.count++] = file;
    }
    set->files.count = kept;
    FOR_EACH_FILE (set, file)
        if (!read_statements(file))
            return out_of_memory();
    if (!kept)
        notice("found nothing that can be read");
    return kept;
}
