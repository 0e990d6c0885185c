#include "input/inputs.h"

#include "base/files.h"
#include "base/wording.h"
#include "input/archives.h"
#include "input/offline.h"
#include "input/spool_set.h"
#include "input/traces/discovery.h"
#include "trace/formats/otf2/files/archive_files.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool add_traces(struct inputs *inputs, const path_list *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        if (!trace_set_add(&inputs->traces, paths->items[i], false))
            return false;
    return true;
}

/* Traces beside spools have most likely been made of them. */
static bool add_folder(struct inputs *inputs, const char *folder)
{
    const char *id = inputs->traces.options.profile_id;
    path_list paths = {0};
    char anchor[PATH_MAX];

    if (access(folder, R_OK) != 0) {
        notice("cannot read %s: %s", folder, strerror(errno));
        return false;
    }
    if (!id && find_run_folder(folder).runs)
        return find_spools(folder, &inputs->paths, inputs->is_quiet);
    bool added = find_traces(folder, id, &paths) &&
                 (paths.count || id || !find_anchor_of_folder(folder, anchor) ||
                  path_list_add(&paths, path_from_here(anchor))) &&
                 add_traces(inputs, &paths);

    if (added && !paths.count && id)
        notice("no trace files found for profile id '%.200s': looked for [PREFIX-]%.200s[-*]"
               ".trace.json.gz and other trace endings in %s and up to %d folders below it",
               id, id, folder, TRACE_SEARCH_DEPTH);
    else if (added && !paths.count)
        notice("no *" SPOOL_EXTENSION
               ", *.json, *.json.gz, *.pftrace, *.rwv or *.otf2 file in %s, and no trace up to "
               "%d folders below it",
               folder, TRACE_SEARCH_DEPTH);
    added &= paths.count > 0;
    path_list_free(&paths);
    return added;
}

bool is_spool(const char *path)
{
    char error[ERROR_SIZE], start[sizeof SPOOL_MAGIC - 1];
    int fd = open_regular_file(path, error);
    bool has_magic = fd >= 0 && file_read(fd, start, sizeof start, 0) == sizeof start &&
                     !memcmp(start, SPOOL_MAGIC, sizeof start);

    if (fd >= 0)
        close(fd);
    return has_magic || (text_ends_with(path, SPOOL_EXTENSION) && !recognise_file(path).format);
}

bool inputs_add(struct inputs *inputs, const char *name)
{
    struct stat status;

    if (stat(name, &status) == 0 && S_ISDIR(status.st_mode))
        return add_folder(inputs, name);
    if (!is_spool(name))
        return trace_set_add(&inputs->traces, name, true);
    inputs->names_spools = true;
    return path_list_add(&inputs->paths, name);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void inputs_sort_paths(struct inputs *inputs)
{
    if (inputs->paths.count)
        qsort(inputs->paths.items, inputs->paths.count, sizeof(char *), compare_paths);
}

void inputs_drop_repeated_paths(struct inputs *inputs)
{
    path_list *paths = &inputs->paths;
    size_t kept = 0;

    inputs_sort_paths(inputs);
    for (size_t i = 0; i < paths->count; i++) {
        if (kept && strcmp(paths->items[i], paths->items[kept - 1]) == 0)
            free(paths->items[i]);
        else
            paths->items[kept++] = paths->items[i];
    }
    paths->count = kept;
}

/* The pipeline aligns and matches spools, and what it makes of them is a trace like any other. */
static bool make_trace_of_spools(struct inputs *inputs, const char *name)
{
    struct inputs spools = {
        .is_quiet = inputs->is_quiet, .names_spools = inputs->names_spools, .paths = inputs->paths};
    struct trace_file *file = trace_set_add(&inputs->traces, name, true);
    struct summary summary;

    if (!file)
        return false;
    file->has_spools = true;
    if ((file->fd = file_create_temporary()) < 0) {
        notice("cannot make a temporary file in %s: %s", temporary_folder(), strerror(errno));
        return false;
    }
    inputs->paths = (path_list){0};
    bool made = spool_set_open(&spools) &&
                run_offline(&spools,
                            (struct pipeline_input){.output_fd = file->fd, .format = FORMAT_NATIVE},
                            &summary);

    inputs->skipped_some = made && !inputs_are_intact(&spools);
    inputs_close(&spools);
    return made;
}

bool inputs_open_traces(struct inputs *inputs)
{
    struct trace_set *set = &inputs->traces;

    set->convert = convert_archives;
    if (!trace_set_open(set))
        return false;
    if (!ARRAY_RESERVE(inputs->ranks, set->ranks.count))
        return out_of_memory();
    for (size_t i = 0; i < set->ranks.count; i++)
        inputs->ranks.items[inputs->ranks.count++] =
            (struct input_rank){set->ranks.items[i].path, -1, set->ranks.items[i].reader};
    set->ranks.count = 0;
    inputs->world_size = set->world_size;
    inputs->layout_ranks = set->layout_ranks;
    inputs->skipped_some |= !set->is_intact;
    return true;
}

bool inputs_open(struct inputs *inputs, char *const *names, int count)
{
    const char *first_with_spools = NULL;

    for (int i = 0; i < count; i++) {
        if (!inputs_add(inputs, names[i]))
            return false;
        if (!first_with_spools && inputs->paths.count)
            first_with_spools = names[i];
    }
    inputs_drop_repeated_paths(inputs);
    if (!inputs->traces.files.count && !inputs->needs_final_events)
        return spool_set_open(inputs);
    return (!first_with_spools || make_trace_of_spools(inputs, first_with_spools)) &&
           inputs_open_traces(inputs);
}

rank_list inputs_missing_ranks(const struct inputs *inputs)
{
    rank_list missing = {0};
    size_t next = 0;

    for (int32_t rank = 0; rank < inputs->world_size; rank++) {
        if (next < inputs->ranks.count && inputs->ranks.items[next].reader->process.rank == rank)
            next++;
        else if (!ARRAY_PUSH(missing, rank))
            break;
    }
    return missing;
}

void inputs_name_missing_ranks(const struct inputs *inputs)
{
    rank_list missing = inputs_missing_ranks(inputs);

    if (missing.count)
        notice("missing %s of %d%s", ranks_named(missing.items, missing.count).text,
               inputs->world_size,
               inputs->traces.files.count || inputs->run_pipeline
                   ? ""
                   : "; for spools on local disks, use --parallel under mpirun, or 'rankweave "
                     "collect'");
    ARRAY_FREE(missing);
}

bool inputs_are_intact(const struct inputs *inputs)
{
    bool intact = !inputs->skipped_some;

    for (size_t i = 0; i < inputs->ranks.count; i++) {
        const struct input_rank *input = &inputs->ranks.items[i];
        const struct process *process = &input->reader->process;
        uint64_t damaged = process->damaged_blocks - process->is_cut_short;
        if (damaged && process->is_alive && process->overwrites_events)
            notice("%s: rank %d overwrote events faster than they could be read; a larger "
                   "--spool-limit or --keep-last gives more time",
                   input->path, process->rank);
        else if (damaged)
            notice("%s: rank %d has %s, the first at byte %" PRIu64 "; taking what is intact",
                   input->path, process->rank, counted(damaged, "damaged block").text,
                   process->first_damage_offset);
        if (process->is_cut_short)
            notice("%s: rank %d is cut short; taking what is intact", input->path, process->rank);
        /* A process that is killed in mid-write leaves half a block, but loses nothing by it.
         * Where a cut did lose events, the gap before the ring counts as damage. */
        intact &= !damaged && !(process->is_cut_short && process->is_final);
    }
    return intact;
}

void inputs_close(struct inputs *inputs)
{
    for (size_t i = 0; i < inputs->ranks.count; i++) {
        inputs->ranks.items[i].reader->close(inputs->ranks.items[i].reader);
        if (inputs->ranks.items[i].fd >= 0)
            close(inputs->ranks.items[i].fd);
    }
    trace_set_close(&inputs->traces);
    for (size_t i = 0; i < inputs->child_fds.count; i++)
        close(inputs->child_fds.items[i]);
    ARRAY_FREE(inputs->child_fds);
    ARRAY_FREE(inputs->ranks);
    path_list_free(&inputs->paths);
}
