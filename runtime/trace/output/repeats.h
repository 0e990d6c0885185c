/* Finds the repeats in a text whose writer has said where to look. A general compressor spends most
 * of its time searching for what the writer knows: that an event is like the last one of its kind,
 * but for some digits. */
#ifndef RANKWEAVE_TRACE_OUTPUT_REPEATS_H
#define RANKWEAVE_TRACE_OUTPUT_REPEATS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MARKED_TEXT_LIMIT = 256 * 1024,
    MARKED_TEXT_PADDING = 8, /* must be readable after the text */
    MARK_KIND_BITS = 12,
    REPEAT_LEAST_LENGTH = 4,
    REPEAT_MOST_DISTANCE = 32768,
    MARK_LIMIT = MARKED_TEXT_LIMIT / 16,
    REPEAT_LIMIT = MARK_LIMIT + 4096
};

/* The text since the previous mark ends in a number, and is probably like the last that had a mark
 * of this kind. A wrong mark costs only space and time. */
struct mark {
    uint32_t end;
    uint32_t kind;
};

struct marked_text {
    const char *text;
    size_t size;
    const struct mark *marks; /* in order */
    size_t mark_count;
};

struct repeat {
    uint32_t start, end;
    uint32_t distance;
};

struct repeats {
    struct repeat all[REPEAT_LIMIT]; /* in order; the first is empty */
    size_t count;
    uint32_t last_of_kind[1 << MARK_KIND_BITS];
    uint32_t last_by_hash[1 << MARK_KIND_BITS];
};

/* False if the marks help too little, so that a general compressor would do better. */
bool repeats_find(struct repeats *repeats, const struct marked_text *marked);

#endif
