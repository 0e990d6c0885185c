/* What `rankweave merge` says of its work. */
#ifndef RANKWEAVE_CLI_MERGE_SUMMARY_H
#define RANKWEAVE_CLI_MERGE_SUMMARY_H

#include "input/inputs.h"
#include "trace/pipeline/summary.h"

struct merge_result {
    const struct inputs *inputs;
    const struct summary *summary;
    const char *output_path;
    const char *source; /* the first input, as the user named it */
    size_t device_count;
};

void print_merge_summary(const struct merge_result *result);
/* False, with a message, when memory runs out. */
bool print_merge_json(const struct merge_result *result);

#endif
