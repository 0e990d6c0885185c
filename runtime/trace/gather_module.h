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
    struct team *team; /* NULL for a lone process, whose spool says all */
    int spool_fd;
    const char *spool_folder;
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

enum gather_result {
    GATHER_FAILED,
    GATHER_TOO_LARGE_TO_VIEW, /* written, but the spools are needed to cut pieces from */
    GATHER_DONE
};

/* All ranks call this and get the same result; rank 0 tells the user. */
enum gather_result gather_module_run(const struct gather_request *request)
    PRIVATE_EXPORT(gather_module_run);

#endif
