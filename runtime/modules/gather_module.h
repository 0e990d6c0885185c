/* The way into the pipeline from inside a job. It is a module that is loaded only at the end, and
 * privately, so that the program never sees zlib, jansson or ISA-L in place of its own. */
#ifndef RANKWEAVE_MODULES_GATHER_MODULE_H
#define RANKWEAVE_MODULES_GATHER_MODULE_H

#include "base/compiler.h"
#include "base/settings.h"
#include "spool/format/spool_format.h"
#include "trace/team/team.h"

#include <stdbool.h>

#define GATHER_MODULE_FILE "librankweave-gather.so." RANKWEAVE_VERSION
#define GATHER_MODULE_ENTRY "rankweave_private_gather_module"

/* What a rank knows even if its spool is missing or could not be completed. */
struct gather_request {
    struct team *team; /* NULL for a lone process, whose spool says all */
    int spool_fd;
    const char *spool_folder;
    const char *const *child_paths;
    size_t child_count;
    const char *output_path; /* these six are as in struct pipeline_input */
    bool keeps_existing;
    char *written_path;
    int output_fd;
    enum trace_format format;
    bool as_array;
    bool is_quiet;
    uint64_t gather_limit_bytes; /* or 0 for none */
    bool wants_verdict;
    int32_t cores; /* that the ranks have together */
    const char *layout;
    const char *id;
    const char *host;
    uint64_t dropped;
    uint64_t clock_id;
    int32_t clock_owner;
    struct calibration calibration;
    const struct marker *markers;
    size_t marker_count;
};

enum gather_result {
    GATHER_FAILED,
    GATHER_KEEPS_SPOOLS, /* the trace has only a part of them, or is too large to view */
    GATHER_DONE
};

struct increment;
typedef void block_definer(enum block_type type, const void *head, const void *tail,
                           size_t tail_size);

struct gather_module {
    /* All ranks call this and get the same result; rank 0 tells the user. */
    enum gather_result (*gather)(const struct gather_request *request);
    /* Returns 0 for a JSON array of events that can be added to a spool, else an errno value. */
    int (*check_events)(const char *json, size_t size);

    /* increment.h explains these. */
    struct increment *(*increment_open)(int spool_fd);
    bool (*increment_is_alive)(const struct increment *increment);
    int (*increment_write)(struct increment *increment, int output_fd, bool describes_process);
    void (*increment_confirm)(struct increment *increment, block_definer *define);
    void (*increment_free)(struct increment *increment);
};

extern const struct gather_module gather_module PRIVATE_EXPORT(gather_module);

#endif
