#include "trace/import/tape.h"

#include <string.h>

bool tape_writer_start(struct tape_writer *writer, struct import_space *space, uint64_t most_size,
                       size_t buffer_size)
{
    *writer = (struct tape_writer){.space = space, .capacity = MIN(buffer_size, most_size)};
    if (!space_reserve(space, most_size, &writer->tape.start))
        return false;
    writer->tape.end = writer->tape.start;
    return !writer->capacity || (writer->buffer = malloc(writer->capacity));
}

bool tape_flush(struct tape_writer *writer)
{
    if (!space_write(writer->space, writer->tape.end, writer->buffer, writer->used))
        return false;
    writer->tape.end += writer->used;
    writer->used = 0;
    return true;
}

bool tape_patch(struct tape_writer *writer, uint64_t position, const void *bytes, size_t size)
{
    if (position < writer->tape.end)
        return space_write(writer->space, position, bytes, size);
    memcpy(writer->buffer + (position - writer->tape.end), bytes, size);
    return true;
}

void tape_writer_free(struct tape_writer *writer)
{
    free(writer->buffer);
    writer->buffer = NULL;
}

bool tape_refill(struct tape_cursor *cursor)
{
    size_t size = cursor->rest.end - cursor->rest.start;

    if (!size || cursor->failed)
        return false;
    const unsigned char *items = space_in_memory(cursor->space, cursor->rest.start);
    if (!items) {
        size = MIN(size, cursor->buffer_size);
        if (!cursor->buffer)
            cursor->buffer = malloc(size);
        items = cursor->buffer;
        cursor->failed =
            !items || !space_read(cursor->space, cursor->rest.start, cursor->buffer, size, size);
        if (cursor->failed)
            return false;
    }
    cursor->at = items;
    cursor->end = items + size;
    cursor->rest.start += size;
    return true;
}

void tape_cursor_free(struct tape_cursor *cursor)
{
    free(cursor->buffer);
    cursor->at = cursor->end = cursor->buffer = NULL;
}
