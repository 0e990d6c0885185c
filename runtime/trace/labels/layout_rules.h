/* What the spec parser needs from the framework rules. Other code uses layout.h. */
#ifndef RANKWEAVE_TRACE_LABELS_LAYOUT_RULES_H
#define RANKWEAVE_TRACE_LABELS_LAYOUT_RULES_H

#include "base/compiler.h"
#include "trace/labels/layout.h"

/* A message that grows in the caller's buffer and is cut where that ends. */
struct layout_error {
    char *text;
    size_t size;
    size_t length;
};

struct layout_rules {
    const char *name;
    unsigned keys;     /* one bit for each enum layout_key it takes */
    const char *order; /* fastest first, unless the spec gives its own */
    bool (*arrange)(struct layout *layout, struct layout_error *error);
};

extern const struct layout_rules layout_rules[LAYOUT_FRAMEWORK_COUNT];
extern const char *const layout_key_names[LAYOUT_KEY_COUNT];

/* Appends to the message. Returns false, so that a refusal is one statement. */
__attribute__((format(printf, 2, 3))) bool layout_refuse(struct layout_error *error,
                                                         const char *format, ...);

/* Refuses sizes that contradict each other whatever the world size. */
MUST_CHECK bool layout_check_sizes(const struct layout *layout, struct layout_error *error);

#endif
