/* Writes one trace of inputs that are open. */
#ifndef RANKWEAVE_MERGE_MERGE_H
#define RANKWEAVE_MERGE_MERGE_H

#include "input/output_guard.h"
#include "trace/pipeline/pipeline.h"

struct merge_result {
    const struct inputs *inputs;
    const char *source; /* the first input, as the user named it */

    struct summary summary;
    char output_path[PATH_MAX];
    size_t device_count;
};

/* The caller sets the result's first two fields. A request without a path gets the default name.
 * False, with a message, if nothing was written. */
MUST_CHECK bool merge_write(struct merge_result *result, struct pipeline_input request,
                            const struct named_output *output);

/* Gives notice of an empty selection, of labels that --layout could add, and of missing ranks. */
void merge_advise(const struct merge_result *result, const struct pipeline_input *request);

#endif
