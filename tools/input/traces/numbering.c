/* Gives every reader of a set its rank. Readers with one rank are later joined. */
#include "input/traces/trace_set.h"

#include <string.h>

/* Ways to number other producers' files, in the order in which they are tried. */
enum scheme {
    SCHEME_STATED,
    SCHEME_REPLICAS, /* SGLang's DP replicas are worlds of their own */
    SCHEME_TP_PP,
    SCHEME_TP_PP_DP,
    SCHEME_ALL_AXES,
    SCHEME_COUNT
};

struct rank_assignment {
    struct trace_set *set;
    int64_t sizes[AXIS_COUNT], stated_size;
    struct map holders; /* by rank: a file */
};

static int32_t *rank_of(const struct trace_file *file)
{
    return &file->readers.items[0]->process.rank;
}

static bool has_label(const struct trace_file *file)
{
    struct label none = label_none();

    return memcmp(&file->label, &none, sizeof none) != 0;
}

static bool is_numbered_by_scheme(const struct trace_file *file)
{
    return !file->is_ours && (file->rank != UNKNOWN || has_label(file));
}

static int64_t number_by(const struct rank_assignment *numbering, enum scheme scheme,
                         const struct trace_file *file)
{
    static const enum axis slowest_first[] = {AXIS_EP, AXIS_CP, AXIS_DP, AXIS_PP, AXIS_TP};
    int64_t number = 0;

    if (scheme <= SCHEME_REPLICAS && file->rank == UNKNOWN)
        return RANK_LIMIT;
    if (scheme == SCHEME_STATED)
        return file->rank;
    if (scheme == SCHEME_REPLICAS)
        return MAX(file->label.coordinate[AXIS_DP], 0) * numbering->stated_size + file->rank;
    if (!has_label(file))
        return file->rank;
    for (size_t i = scheme == SCHEME_TP_PP      ? 3
                    : scheme == SCHEME_TP_PP_DP ? 2
                                                : 0;
         i < AXIS_COUNT; i++)
        number = MIN(number * numbering->sizes[slowest_first[i]] +
                         MAX(file->label.coordinate[slowest_first[i]], 0),
                     RANK_LIMIT);
    return number;
}

static struct trace_file *holder_of(const struct rank_assignment *numbering, int64_t rank)
{
    const uint64_t *holder = map_find(&numbering->holders, (uint64_t)rank);

    return holder ? (struct trace_file *)(uintptr_t)*holder : NULL;
}

/* The map has room for all. */
static void hold(struct rank_assignment *numbering, int64_t rank, struct trace_file *file)
{
    *map_insert(&numbering->holders, (uint64_t)rank) = (uintptr_t)file;
}

static bool release_all(struct rank_assignment *numbering)
{
    size_t readers = 0;

    FOR_EACH_FILE (numbering->set, file)
        readers += file->readers.count;
    map_free(&numbering->holders);
    return map_reserve(&numbering->holders, readers + 1);
}

/* Files with one number must then be of one process, and differ only in their capture. */
static bool tells_apart(struct rank_assignment *numbering, enum scheme scheme)
{
    FOR_EACH_FILE (numbering->set, file) {
        if (!is_numbered_by_scheme(file))
            continue;
        int64_t number = number_by(numbering, scheme, file);
        const struct trace_file *holder = holder_of(numbering, number);

        if (number >= RANK_LIMIT ||
            (holder && memcmp(&holder->label, &file->label, sizeof file->label) != 0))
            return false;
        hold(numbering, number, file);
    }
    return true;
}

static bool have_one_rank_folder(const struct trace_file *a, const struct trace_file *b)
{
    return a->name.rank_folder_length == b->name.rank_folder_length &&
           !memcmp(a->path, b->path, a->name.rank_folder_length);
}

/* A folder that holds all files names their rank only if it says nothing else: not "lora_rank8". */
static void ignore_common_rank_folder(struct trace_set *set)
{
    FOR_EACH_FILE (set, file)
        if (!have_one_rank_folder(set->files.items[0], file))
            return;
    FOR_EACH_FILE (set, file) {
        const char *end = file->path + file->name.rank_folder_length, *folder = end;

        while (folder > file->path && folder[-1] != '/')
            folder--;
        if (file->has_rank_of_folder && strncasecmp(folder, "rank", strlen("rank")) != 0) {
            file->has_rank_of_folder = false;
            file->rank = UNKNOWN;
        }
    }
}

static void measure(struct rank_assignment *numbering)
{
    FOR_EACH_FILE (numbering->set, file) {
        if (file->is_ours)
            continue;
        numbering->stated_size = MAX(numbering->stated_size, MAX(file->world_size, file->rank + 1));
        for (enum axis axis = 0; axis < AXIS_COUNT; axis++)
            numbering->sizes[axis] =
                MAX(numbering->sizes[axis], MAX(file->label.coordinate[axis], 0) + 1);
    }
}

static bool refuse_pair(const struct trace_file *a, const struct trace_file *b, int32_t rank)
{
    notice("%s and %s both hold rank %d, so they are different %s", a->path, b->path, rank,
           a->is_ours ? "runs; name the traces of one"
                      : "captures; choose one with --capture TEXT or by naming its files, or put "
                        "them on one timeline with --all-captures");
    return false;
}

/* One process cannot be profiled twice at once. */
static bool overlap(const struct trace_file *a, const struct trace_file *b)
{
    return a->anchor_ns + a->first_ns < b->anchor_ns + b->last_ns &&
           b->anchor_ns + b->first_ns < a->anchor_ns + a->last_ns;
}

/* A rank's folder may hold the traces of several tools, of which at most one knows the rank. */
static bool share_rank_folder(const struct trace_file *a, const struct trace_file *b)
{
    return (a->has_rank_of_folder || b->has_rank_of_folder) && have_one_rank_folder(a, b);
}

static bool number_foreign(struct rank_assignment *numbering)
{
    struct trace_set *set = numbering->set;
    enum scheme scheme = 0;

    ignore_common_rank_folder(set);
    measure(numbering);
    for (;; scheme++) {
        if (!release_all(numbering))
            return out_of_memory();
        if (scheme == SCHEME_COUNT || tells_apart(numbering, scheme))
            break;
    }
    if (!release_all(numbering))
        return out_of_memory();
    FOR_EACH_FILE (set, file) {
        if (scheme == SCHEME_COUNT || !is_numbered_by_scheme(file))
            continue;
        int32_t rank = (int32_t)number_by(numbering, scheme, file);
        const struct trace_file *holder = holder_of(numbering, rank);

        if (holder && share_rank_folder(holder, file)) {
            *rank_of(file) = rank;
            continue;
        }
        if (holder && !set->options.mixes_captures)
            return refuse_pair(holder, file, rank);
        if (scheme == SCHEME_REPLICAS || scheme == SCHEME_TP_PP_DP)
            file->replica = file->label.coordinate[AXIS_DP];
        if (holder && overlap(holder, file))
            continue;
        hold(numbering, *rank_of(file) = rank, file);
        int64_t size = MAX(numbering->stated_size, 1);
        /* Up to the end of its replica. */
        size = scheme == SCHEME_REPLICAS ? (rank / size + 1) * size : MAX(size, rank + 1);
        set->world_size = (int32_t)MAX(set->world_size, MIN(size, RANK_LIMIT));
    }
    return true;
}

static bool is_lone_process(const struct trace_file *file)
{
    return file->is_ours && file->world_size <= 1;
}

/* Of our own ranks, the only one whose process the file shows too, or NULL. */
static const struct process *same_process(const struct trace_set *set,
                                          const struct trace_file *file)
{
    const struct process *foreign = &file->readers.items[0]->process, *found = NULL;

    FOR_EACH_FILE (set, ours) {
        for (size_t i = 0; ours->is_ours && i < ours->readers.count; i++) {
            const struct process *process = &ours->readers.items[i]->process;

            for (size_t k = 0; process->system_id && k < foreign->subprocesses.count; k++) {
                if (foreign->subprocesses.items[k].system_id != process->system_id)
                    continue;
                if (found && found != process)
                    return NULL;
                found = process;
            }
        }
    }
    return found;
}

/* A process that ran without a launcher calls itself rank 0, and so it yields. */
static bool number_ours(struct rank_assignment *numbering)
{
    struct trace_set *set = numbering->set;

    if (!release_all(numbering))
        return out_of_memory();
    FOR_EACH_FILE (set, file) {
        for (size_t i = 0; file->is_ours && !is_lone_process(file) && i < file->readers.count;
             i++) {
            int32_t rank = file->readers.items[i]->process.rank;

            if (holder_of(numbering, rank))
                return refuse_pair(holder_of(numbering, rank), file, rank);
            hold(numbering, rank, file);
            set->world_size = MAX(set->world_size, MAX(file->world_size, rank + 1));
        }
    }
    FOR_EACH_FILE (set, file)
        if (is_lone_process(file))
            *rank_of(file) = UNKNOWN;
    return true;
}

/* A lone process of ours learns its rank from a profile that was taken of it. */
static void rank_lone_processes(struct rank_assignment *numbering)
{
    FOR_EACH_FILE (numbering->set, file) {
        struct process *same =
            file->is_ours ? NULL : (struct process *)same_process(numbering->set, file);

        if (same && same->rank == UNKNOWN && *rank_of(file) != UNKNOWN &&
            !holder_of(numbering, *rank_of(file)))
            hold(numbering, same->rank = *rank_of(file), file);
    }
}

static void number_the_rest(struct trace_set *set)
{
    set->layout_ranks = set->world_size;
    FOR_EACH_FILE (set, file) {
        if (*rank_of(file) != UNKNOWN)
            continue;
        const struct process *same = file->is_ours ? NULL : same_process(set, file);

        *rank_of(file) = same ? same->rank : set->world_size++;
        if (!same && set->layout_ranks)
            notice("%s has no rank of its own; it is shown as rank %d", file->path, *rank_of(file));
    }
}

static int compare_files(const void *left, const void *right)
{
    const struct trace_file *a = *(struct trace_file *const *)left;
    const struct trace_file *b = *(struct trace_file *const *)right;

    if (a->is_ours != b->is_ours)
        return a->is_ours ? -1 : 1;
    if (*rank_of(a) != *rank_of(b))
        return (uint32_t)*rank_of(a) < (uint32_t)*rank_of(b) ? -1 : 1;
    return strverscmp(a->path, b->path);
}

bool number_ranks(struct trace_set *set)
{
    struct rank_assignment numbering = {.set = set};
    bool numbered = number_foreign(&numbering) && number_ours(&numbering);

    if (numbered) {
        rank_lone_processes(&numbering);
        qsort(set->files.items, set->files.count, sizeof *set->files.items, compare_files);
        number_the_rest(set);
        FOR_EACH_FILE (set, file)
            file->rank = *rank_of(file);
    }
    map_free(&numbering.holders);
    if (set->world_size > RANK_LIMIT)
        notice("there are more ranks than the limit of %d", RANK_LIMIT);
    return numbered && set->world_size <= RANK_LIMIT;
}
