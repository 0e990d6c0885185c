/* What a merged JSON trace keeps of its sources, beside their events. */
#ifndef RANKWEAVE_INPUT_TRACES_TOP_LEVEL_KEYS_H
#define RANKWEAVE_INPUT_TRACES_TOP_LEVEL_KEYS_H

#include "base/compiler.h"
#include "input/traces/trace_set.h"

/* Both texts are members of an object, each with a comma before it. */
struct merged_keys {
    char *top_level;
    char *metadata;
    size_t device_count;
};

/* Lists of devices are joined, and otherwise the first file wins. False when memory runs out. */
MUST_CHECK bool merge_keys(const struct trace_set *set, struct merged_keys *keys);
void merged_keys_free(struct merged_keys *keys);

#endif
