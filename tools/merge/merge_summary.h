/* What `rankweave merge` says of its work. */
#ifndef RANKWEAVE_MERGE_MERGE_SUMMARY_H
#define RANKWEAVE_MERGE_MERGE_SUMMARY_H

#include "base/compiler.h"
#include "merge/merge.h"

void print_merge_summary(const struct merge_result *result);
/* False, with a message, when memory runs out. */
MUST_CHECK bool print_merge_json(const struct merge_result *result);

#endif
