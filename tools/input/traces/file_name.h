/* What the name of a trace file says about it, by the habits of SGLang, vLLM and others. */
#ifndef RANKWEAVE_INPUT_TRACES_FILE_NAME_H
#define RANKWEAVE_INPUT_TRACES_FILE_NAME_H

#include "trace/labels/label.h"

#include <limits.h>
#include <stddef.h>

struct file_name {
    int32_t rank; /* or UNKNOWN */
    struct label label;
    char profile[NAME_MAX + 1]; /* SGLang's id, with any prefix; or "" */
    char stage[NAME_MAX + 1];   /* "DECODE", "iteration_10" or "" */
    /* Of the nearest folder that is named for a rank: how much of the path leads to it, or 0. */
    size_t rank_folder_length;
    int32_t folder_rank;
};

const char *base_name(const char *path);
/* How long the name is without such endings as ".pt.trace.json.gz". */
size_t stem_length(const char *name);
/* ROCm's ending for Perfetto's format, but also that of protobuf's schemas. */
#define PROTO_ENDING ".proto"
bool has_trace_ending(const char *name);

/* XLA's profiler gives each capture a folder in plugins/profile. Its name, or NULL. */
const char *xla_run_in(const char *path);

struct file_name file_name_parse(const char *path);
/* Whether the id stands in the name as a whole, so that 12 does not find 123. */
bool name_has_profile_id(const char *name, const char *id);

#endif
