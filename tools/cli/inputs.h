/* What the reading commands read: the spools of one run, or one native trace. */
#ifndef RANKWEAVE_CLI_INPUTS_H
#define RANKWEAVE_CLI_INPUTS_H

#include "trace/native/native_file.h"
#include "trace/reader.h"
#include "trace/spool/search.h"

struct input_rank {
    const char *path;
    int fd; /* -1 if it is the native file's */
    struct reader *reader;
};

struct inputs {
    bool is_quiet; /* leaves out remarks, but not errors */
    bool leaves_out_children;
    path_list paths;
    ARRAY(int) child_fds;           /* of spools that have become part of another's rank */
    ARRAY(struct input_rank) ranks; /* in order, and at least one */
    struct native_file native;
    bool is_native;
    int32_t world_size;
    int32_t layout_ranks;
    int32_t reference_rank;
    bool skipped_some;
};

/* Takes a zeroed `inputs`. A spool that cannot be read is named and skipped. False, with a
 * message, if nothing is left. */
bool inputs_open(struct inputs *inputs, char *const *names, int count);

void inputs_name_missing_ranks(const struct inputs *inputs);

/* After reading. Names any damage, and returns false if something was lost to it. */
bool inputs_are_intact(const struct inputs *inputs);

void inputs_close(struct inputs *inputs);

/* -1, with the reason, for anything else. */
int open_regular_file(const char *path, char error[ERROR_SIZE]);
/* Whether the file looks like JSON, gzipped or not. */
bool is_json_file(const char *path);

#endif
