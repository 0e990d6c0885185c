/* One trace file, of any format and by any producer, on its way into a merge. */
#ifndef RANKWEAVE_INPUT_TRACES_TRACE_FILE_H
#define RANKWEAVE_INPUT_TRACES_TRACE_FILE_H

#include "base/compiler.h"
#include "input/traces/collectives.h"
#include "input/traces/file_name.h"
#include "trace/clocks/clock_model.h"
#include "trace/formats/formats.h"

#include <stdatomic.h>

enum alignment_method {
    ALIGNED_BY_WALL, /* or not at all, if the file has no anchor */
    ALIGNED_AS_REFERENCE,
    ALIGNED_BY_MARKERS,
    ALIGNED_BY_COLLECTIVES
};

struct top_level_key {
    char *key; /* owns the value */
    const char *value;
};

struct trace_file {
    char *path;
    int fd;          /* -1 unless it is open */
    bool was_named;  /* by the user, and not found in a folder */
    bool has_spools; /* it is a temporary trace of the spools at `path` */
    struct file_name name;
    struct portion portion; /* of its ranks, if it stores the model */

    /* Set by loading. */
    reader_list readers; /* empty if it could not be read, and once they are handed on */
    char *problem;       /* why not */
    bool is_no_trace, is_ours;
    bool lacks_index; /* so only the blocks that are intact were found */
    enum trace_format format;
    void *format_state;
    struct json_findings findings;
    struct import_totals totals;
    ARRAY(struct top_level_key) keys;
    bool has_oversize_keys; /* for a native trace; joining finds that out */
    struct collectives collectives;
    int64_t first_ns, last_ns; /* as the readers give them */
    bool has_anchor;
    int64_t anchor_ns; /* the Unix time of their time 0 */

    /* Of its first reader. */
    int32_t rank, world_size; /* as stated, or UNKNOWN */
    bool has_rank_of_folder;
    struct label label;
    int32_t replica; /* tells worlds apart that number their ranks alike */

    /* A time becomes one of the merge by adding `shift_ns`, and then the clock's offset. */
    int64_t shift_ns;
    struct clock_model clock; /* its error is UNKNOWN unless it is tied to the reference */
    enum alignment_method method;
    size_t evidence;          /* how many markers or collectives */
    int64_t residual_ns;      /* its error against the files that it is tied to */
    const char *why_declined; /* why collectives were declined, or NULL */
};

/* By content. A file that cannot be read is in no format. */
struct recognised_file recognise_file(const char *path);
/* Whether both lead to one regular file. `path` may be NULL. */
bool is_same_file(const char *path, const char *other);
/* -1, with the reason, for anything else. */
MUST_CHECK int open_regular_file(const char *path, char error[ERROR_SIZE]);

void allow_most_open_files(void);

/* Several may be loaded at once. Adds the file's size to `bytes_done`, bit by bit. */
void trace_file_load(struct trace_file *file, struct import_space *space, int32_t spare_cores,
                     atomic_uint_fast64_t *bytes_done);
/* Names its faults. False if some of it was lost, other than single events. */
bool trace_file_report(const struct trace_file *file);
/* Whether a merge has made it of other trace files. */
bool trace_file_is_merged(const struct trace_file *file);
/* NULL if it has none. */
const char *trace_file_key(const struct trace_file *file, const char *key);
/* A NUL follows the value. False when memory runs out. */
MUST_CHECK bool trace_file_add_key(struct trace_file *file, const char *key, const char *value,
                                   size_t size);
void trace_file_free(struct trace_file *file);

/* Whether it stores the event model, so that its events went through no import. */
static inline bool trace_file_stores_model(const struct trace_file *file)
{
    return formats[file->format].open;
}

static inline bool trace_file_is_cut_short(const struct trace_file *file)
{
    return file->findings.cut.reason || file->lacks_index;
}

static inline int64_t merged_time_ns(struct trace_file *file, int64_t time_ns)
{
    return time_ns + file->shift_ns + clock_model_offset(&file->clock, time_ns + file->shift_ns);
}

#endif
