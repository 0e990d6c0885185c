/* The bytes of a file or of memory, decompressed if they start like gzip. */
#ifndef RANKWEAVE_TRACE_FORMATS_JSON_SOURCE_H
#define RANKWEAVE_TRACE_FORMATS_JSON_SOURCE_H

#include "base/compiler.h"
#include "trace/formats/json/inflate.h"

#include <stdbool.h>

struct source {
    int fd; /* or -1 for `memory`. The caller sets these three, and zeroes the rest. */
    const char *memory;
    size_t memory_size;

    unsigned char *buffer;
    struct byte_range unused;
    struct inflater *inflater;
    bool is_in_member;
    const char *damage; /* why the bytes end early, or NULL */
    int error;          /* an errno, or 0 */
};

/* Returns less than `size` only at the end, or after damage or an error. */
MUST_CHECK size_t source_read(struct source *source, void *bytes, size_t size);
void source_close(struct source *source);

#endif
