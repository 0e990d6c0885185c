/* Makes one run of trace files: gives each its rank and its place in time. */
#ifndef RANKWEAVE_INPUT_TRACES_TRACE_SET_H
#define RANKWEAVE_INPUT_TRACES_TRACE_SET_H

#include "base/compiler.h"
#include "input/traces/trace_file.h"

enum align_choice {
    ALIGN_AUTO,
    ALIGN_NONE,
    ALIGN_MARKERS,
    ALIGN_COLLECTIVES
};

/* Zeroed ones are the defaults. */
struct trace_options {
    const char *profile_id;
    const char *capture; /* only files that have this in their name or their folder's */
    bool mixes_captures;
    enum align_choice align;
    const char *output_path; /* for `holds_output` */
};

struct trace_rank {
    const char *path; /* of its first file */
    struct reader *reader;
};

/* What one file has of a rank. */
struct rank_part {
    struct trace_file *file;
    size_t file_index;
    struct reader **reader; /* in the file's list */
};

/* Starts zeroed but for the first four. */
struct trace_set {
    struct trace_options options;
    /* NULL, or what gives some files another descriptor, or a problem, before they are loaded. */
    void (*convert)(struct trace_set *set);
    /* For when other processes read the files: these take the place of trace_file_load() for all
     * files, and of join_parts(). Otherwise NULL. */
    bool (*load_elsewhere)(struct trace_set *set);
    struct reader *(*join_elsewhere)(const struct rank_part *parts, size_t count);

    ARRAY(struct trace_file *) files; /* once it is open: those in use, ours first, then by rank */
    ARRAY(struct trace_file *) unreadable;
    bool is_intact;
    bool holds_output; /* it was added, and is not left out as the result of an earlier merge */

    ARRAY(struct trace_rank) ranks; /* in order; the caller takes the readers over */
    int32_t world_size;
    int32_t layout_ranks; /* without the processes that have no rank of their own */
    int64_t unix_time_ns; /* of time 0, or 0 if no file tells */
    char id[PROCESS_TEXT_SIZE];
};

#define FOR_EACH_FILE(set, name)                                                               \
    for (struct trace_file * name, **name##_at = (set)->files.items;                           \
         (size_t)(name##_at - (set)->files.items) < (set)->files.count && (name = *name##_at); \
         name##_at++)

/* All that return bool are false after a message. */

/* NULL, with a message, when memory runs out. */
MUST_CHECK struct trace_file *trace_set_add(struct trace_set *set, const char *path,
                                            bool was_named);
MUST_CHECK bool trace_set_open(struct trace_set *set);
void trace_set_close(struct trace_set *set);

/* The steps of opening, in their order. */
MUST_CHECK bool choose_capture(struct trace_set *set);
MUST_CHECK bool load_files(struct trace_set *set);
MUST_CHECK bool number_ranks(struct trace_set *set);
MUST_CHECK bool place_in_time(struct trace_set *set);
MUST_CHECK bool join_ranks(struct trace_set *set);
/* Serves the last. It takes the readers out of their files. NULL when memory runs out. */
MUST_CHECK struct reader *join_parts(const struct rank_part *parts, size_t count);

/* Frees the files for which `is_unwanted` holds. */
void trace_set_drop(struct trace_set *set,
                    bool (*is_unwanted)(const struct trace_set *, const struct trace_file *));

static inline bool out_of_memory(void)
{
    notice(OUT_OF_MEMORY);
    return false;
}

#endif
