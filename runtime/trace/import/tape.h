/* Items of one size in an import space, written and read in order through a buffer. */
#ifndef RANKWEAVE_TRACE_IMPORT_TAPE_H
#define RANKWEAVE_TRACE_IMPORT_TAPE_H

#include "base/compiler.h"
#include "trace/import/space.h"

struct tape {
    uint64_t start, end;
};

struct tape_writer {
    struct import_space *space;
    struct tape tape; /* what has left the buffer */
    unsigned char *buffer;
    size_t used, capacity;
};

/* Both sizes are multiples of the items' size. No more than `most_size` may be written. */
MUST_CHECK bool tape_writer_start(struct tape_writer *writer, struct import_space *space,
                                  uint64_t most_size, size_t buffer_size);
MUST_CHECK bool tape_flush(struct tape_writer *writer);
/* Changes a part of one item. */
MUST_CHECK bool tape_patch(struct tape_writer *writer, uint64_t position, const void *bytes,
                           size_t size);
void tape_writer_free(struct tape_writer *writer);

/* Where the next item goes, or NULL. */
static inline void *tape_append(struct tape_writer *writer, size_t size)
{
    if (UNLIKELY(writer->used == writer->capacity) && !tape_flush(writer))
        return NULL;
    writer->used += size;
    return writer->buffer + writer->used - size;
}

static inline uint64_t tape_position(const struct tape_writer *writer)
{
    return writer->tape.end + writer->used;
}

/* Set the first three, and zero the rest. */
struct tape_cursor {
    struct import_space *space;
    struct tape rest;
    size_t buffer_size;
    unsigned char *buffer;
    const unsigned char *at, *end;
    bool failed;
};

MUST_CHECK bool tape_refill(struct tape_cursor *cursor);
void tape_cursor_free(struct tape_cursor *cursor);

/* The next item, or NULL at the end and after a failure. Adding its size to `at` moves on. */
static inline const void *tape_peek(struct tape_cursor *cursor)
{
    return LIKELY(cursor->at != cursor->end) || tape_refill(cursor) ? cursor->at : NULL;
}

#endif
