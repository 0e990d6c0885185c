#include "cli/spool_set.h"

#include "base/map.h"
#include "trace/spool/spool_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static struct process *process_at(const struct spool_set *set, size_t index)
{
    return &set->spools.items[index].reader->process;
}

static struct reader *open_reader(int fd, char error[ERROR_SIZE])
{
    struct stat status;

    if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) {
        snprintf(error, ERROR_SIZE, "%s", fd < 0 ? strerror(errno) : "not a regular file");
        return NULL;
    }
    struct reader *reader = spool_reader_open(fd, error);
    if (!reader)
        return NULL;
    const struct process *process = &reader->process;
    if (!*process->run)
        snprintf(error, ERROR_SIZE, "the spool ends, or is damaged, before it says whose it is");
    else if (process->rank >= RANK_LIMIT || process->world_size > RANK_LIMIT)
        snprintf(error, ERROR_SIZE, "its job has more ranks than the limit of %d", RANK_LIMIT);
    else
        return reader;
    reader->close(reader);
    return NULL;
}

static bool add_spool(struct spool_set *set, const char *path)
{
    char error[ERROR_SIZE];
    struct opened_spool spool = {path, open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), NULL};

    if (spool.fd < 0 && errno == EMFILE) {
        notice("cannot open %s: too many open files; raise 'ulimit -n' above the number of ranks",
               path);
        return false;
    }
    spool.reader = open_reader(spool.fd, error);
    if (spool.reader && ARRAY_PUSH(set->spools, spool)) {
        spool.reader->process.rank = MAX(spool.reader->process.rank, 0);
        return true;
    }
    notice("skipping %s: %s", path, spool.reader ? OUT_OF_MEMORY : error);
    set->skipped_some = true;
    if (spool.reader)
        spool.reader->close(spool.reader);
    if (spool.fd >= 0)
        close(spool.fd);
    return true;
}

static int compare_ranks(const void *left, const void *right)
{
    const struct opened_spool *a = left, *b = right;
    int32_t difference = a->reader->process.rank - b->reader->process.rank;

    return difference ? difference : strcmp(a->path, b->path);
}

static bool belong_together(struct spool_set *set)
{
    const struct opened_spool *spools = set->spools.items;
    size_t first_synced = SIZE_MAX;

    for (size_t i = 0; i < set->spools.count; i++) {
        const struct process *process = process_at(set, i);
        if (i && process->rank == process_at(set, i - 1)->rank) {
            notice("%s and %s are both rank %d; name the files of one run", spools[i - 1].path,
                   spools[i].path, process->rank);
            return false;
        }
        /* Ranks that have synchronised have also agreed on the run's name. */
        if (process->markers.count && first_synced == SIZE_MAX)
            first_synced = i;
        if (process->markers.count &&
            strcmp(process->run, process_at(set, first_synced)->run) != 0) {
            notice("%s and %s are from different runs", spools[first_synced].path, spools[i].path);
            return false;
        }
        set->world_size = MAX(set->world_size, MAX(process->world_size, process->rank + 1));
    }
    set->reference_rank = process_at(set, first_synced == SIZE_MAX ? 0 : first_synced)->rank;
    return true;
}

static bool knows_clock_better(const struct process *a, const struct process *b)
{
    if (a->markers.count != b->markers.count)
        return a->markers.count > b->markers.count;
    if (a->calibration.shared != b->calibration.shared)
        return a->calibration.shared;
    return a->calibration.last_ns - a->calibration.first_ns >
           b->calibration.last_ns - b->calibration.first_ns;
}

/* Ranks that read one clock must get one correction, though they may have died at different
 * times or never have synchronised. All take over what the best informed one knows. */
static bool share_clocks(struct spool_set *set)
{
    struct map best_by_clock = {0};
    bool shared = true;

    for (size_t i = 0; shared && i < set->spools.count; i++) {
        struct process *process = process_at(set, i);
        uint64_t *best = map_insert(&best_by_clock, process->clock_id);
        if (!(shared = best))
            break;
        process->clock_owner = *best ? process_at(set, *best - 1)->clock_owner : process->rank;
        if (!*best || knows_clock_better(process, process_at(set, *best - 1)))
            *best = i + 1;
    }
    for (size_t i = 0; shared && i < set->spools.count; i++) {
        struct process *process = process_at(set, i);
        const struct process *best =
            process_at(set, *map_find(&best_by_clock, process->clock_id) - 1);
        if (best == process)
            continue;
        process->calibration = best->calibration;
        process->markers.count = 0;
        for (size_t marker = 0; shared && marker < best->markers.count; marker++)
            shared = ARRAY_PUSH(process->markers, best->markers.items[marker]);
    }
    map_free(&best_by_clock);
    if (!shared)
        notice(OUT_OF_MEMORY);
    return shared;
}

bool spool_set_open(struct spool_set *set, const path_list *paths)
{
    struct rlimit files;

    *set = (struct spool_set){0};
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    for (size_t i = 0; i < paths->count; i++)
        if (!add_spool(set, paths->items[i]))
            return false;
    if (!set->spools.count) {
        notice("no readable spool, so no trace was written");
        return false;
    }
    qsort(set->spools.items, set->spools.count, sizeof *set->spools.items, compare_ranks);
    return belong_together(set) && share_clocks(set);
}

static void report_missing_ranks(const struct spool_set *set)
{
    char list[512] = "";
    size_t length = 0;
    int32_t expected = 0;

    for (size_t i = 0; i <= set->spools.count; i++) {
        int32_t found = i < set->spools.count ? process_at(set, i)->rank : set->world_size;
        const char *comma = length ? ", " : "";
        size_t room = sizeof list - length;
        if (found > expected && room > 32 && found == expected + 1)
            length += (size_t)snprintf(list + length, room, "%s%d", comma, expected);
        else if (found > expected && room > 32)
            length += (size_t)snprintf(list + length, room, "%s%d-%d", comma, expected, found - 1);
        else if (found > expected)
            snprintf(list + length, room, ", ...");
        expected = found + 1;
    }
    if (length)
        notice("missing ranks (%zu of %d): %s; if hosts spool to local disks, copy their files "
               "together",
               (size_t)set->world_size - set->spools.count, set->world_size, list);
}

bool spool_set_report(const struct spool_set *set)
{
    bool intact = !set->skipped_some;

    report_missing_ranks(set);
    for (size_t i = 0; i < set->spools.count; i++) {
        const struct process *process = process_at(set, i);
        if (!process->damaged_blocks)
            continue;
        notice("%s is cut short or damaged in %" PRIu64 " place(s), first at byte %" PRIu64
               "; the trace has what is intact",
               set->spools.items[i].path, process->damaged_blocks, process->first_damage_offset);
        /* A process that is killed in mid-write leaves half a block, and loses nothing by it. */
        intact &= !process->finished && process->damaged_blocks == 1 && process->is_cut_short;
    }
    return intact;
}

void spool_set_close(struct spool_set *set)
{
    for (size_t i = 0; i < set->spools.count; i++) {
        set->spools.items[i].reader->close(set->spools.items[i].reader);
        close(set->spools.items[i].fd);
    }
    ARRAY_FREE(set->spools);
}
