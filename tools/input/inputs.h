/* What the reading commands read: the spools of one run, trace files of any kind, or both. */
#ifndef RANKWEAVE_INPUT_INPUTS_H
#define RANKWEAVE_INPUT_INPUTS_H

#include "base/compiler.h"
#include "input/traces/trace_set.h"
#include "spool/reader/search.h"
#include "spool/reader/spool_reader.h"
#include "trace/model/reader.h"

struct closing_plan;
struct pipeline_input;
struct summary;

struct input_rank {
    const char *path;
    int fd; /* -1 unless it is a spool */
    struct reader *reader;
};

struct inputs {
    bool is_quiet; /* leaves out remarks, but not errors */
    bool leaves_out_children;
    enum spool_start start;
    bool names_spools;       /* one by one, so all are meant, whatever their run */
    bool needs_final_events; /* so spools go through the pipeline first */
    /* NULL, or a plan to make for the spools of a job that has just ended. */
    struct closing_plan *plan;
    /* NULL, or what takes the place of run_offline()'s threads. */
    bool (*run_pipeline)(const struct pipeline_input *request, struct summary *summary,
                         char error[ERROR_SIZE]);
    struct trace_set traces; /* has no files if there are only spools */
    path_list paths;
    ARRAY(int) child_fds;           /* of spools that have become part of another's rank */
    ARRAY(struct input_rank) ranks; /* in order, and at least one */
    int32_t world_size;
    int32_t layout_ranks;
    int32_t reference_rank;
    bool skipped_some;
};

/* By its content, or by its name if that says nothing. */
bool is_spool(const char *path);

/* Takes `inputs` zeroed but for its options. A file that cannot be read is named and skipped.
 * False, with a message, if nothing is left. */
MUST_CHECK bool inputs_open(struct inputs *inputs, char *const *names, int count);

/* Its steps, for a caller that opens the files in another way. */
MUST_CHECK bool inputs_add(struct inputs *inputs, const char *name);
void inputs_sort_paths(struct inputs *inputs);
void inputs_drop_repeated_paths(struct inputs *inputs);
MUST_CHECK bool inputs_open_traces(struct inputs *inputs);

/* The caller frees it. */
rank_list inputs_missing_ranks(const struct inputs *inputs);
void inputs_name_missing_ranks(const struct inputs *inputs);

/* After reading. Names any damage, and returns false if something was lost to it. */
bool inputs_are_intact(const struct inputs *inputs);

void inputs_close(struct inputs *inputs);

#endif
