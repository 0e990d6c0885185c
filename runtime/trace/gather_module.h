/* The way into the pipeline from inside a job. It is a module that is loaded only at the end, and
 * privately, so that the program never sees zlib, jansson or ISA-L in place of its own. */
#ifndef RANKWEAVE_TRACE_GATHER_MODULE_H
#define RANKWEAVE_TRACE_GATHER_MODULE_H

#include "base/compiler.h"
#include "base/spool_format.h"
#include "trace/team.h"

#include <stdbool.h>

#define GATHER_MODULE_FILE "librankweave-gather.so." RANKWEAVE_VERSION
#define GATHER_MODULE_ENTRY "rankweave_private_gather_module_run"

/* What a rank knows even if its spool is missing or could not be completed. */
struct gather_request {
    struct team *team;
    int spool_fd;
    const char *output_path;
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

/* All ranks call this. It returns whether the trace was written; rank 0 tells the user. */
bool gather_module_run(const struct gather_request *request) PRIVATE_EXPORT(gather_module_run);

#endif
