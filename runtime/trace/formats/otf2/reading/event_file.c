#include "trace/formats/otf2/reading/event_file.h"

#include "base/files.h"
#include "base/output_path.h"
#include "trace/formats/otf2/conventions/worker.h"

#include <string.h>

enum {
    BUFFER_SIZE = 256 << 10
};

static void need_room(bool has_room)
{
    if (!has_room)
        give_up("cannot write a temporary file in %s: %s", temporary_folder(),
                output_problem(errno));
}

struct event_file *event_file_new(void)
{
    struct event_file *file = need_bytes(sizeof *file);

    need_room((file->fd = file_create_temporary()) >= 0);
    return file;
}

void event_file_flush(struct event_file *file)
{
    need_room(file_write(file->fd, file->unwritten.items, file->unwritten.count,
                         file->size - file->unwritten.count));
    file->unwritten.count = 0;
}

struct filed_event event_file_add(struct event_file *file, struct event event,
                                  const struct details *details)
{
    size_t size = sizeof event + (details ? details_span(details) : 0);

    if (file->unwritten.count + size > BUFFER_SIZE)
        event_file_flush(file);
    need_memory(ARRAY_RESERVE(file->unwritten, file->unwritten.count + size));
    event.flags |= details ? EVENT_HAS_DETAILS : 0;
    unsigned char *at =
        mempcpy(file->unwritten.items + file->unwritten.count, &event, sizeof event);

    if (details)
        memcpy(at, details, details_span(details));
    file->unwritten.count += size;
    file->size += size;
    return (struct filed_event){file->size - size, event};
}

void event_file_amend(struct event_file *file, const struct filed_event *filed)
{
    uint64_t written = file->size - file->unwritten.count;

    if (filed->position >= written)
        memcpy(file->unwritten.items + (filed->position - written), &filed->event,
               sizeof filed->event);
    else
        need_room(file_write(file->fd, &filed->event, sizeof filed->event, filed->position));
}

/* That of the next event with its details, or a size that shows more of it. */
static size_t size_of_next(const struct event_cursor *cursor, struct event *event)
{
    size_t left = cursor->bytes.count - cursor->offset;

    if (left < sizeof *event)
        return sizeof *event;
    memcpy(event, cursor->bytes.items + cursor->offset, sizeof *event);
    if (!(event->flags & EVENT_HAS_DETAILS))
        return sizeof *event;
    if (left < sizeof *event + sizeof(struct details))
        return sizeof *event + sizeof(struct details);
    event->details = (const struct details *)(cursor->bytes.items + cursor->offset + sizeof *event);
    return sizeof *event + details_span(event->details);
}

bool event_cursor_fetch(struct event_cursor *cursor, size_t count)
{
    struct event first;
    size_t size = (size_t)MIN(count * sizeof first, cursor->end - cursor->position);

    cursor->bytes.count = cursor->offset = 0;
    for (; size > cursor->bytes.count; size = size_of_next(cursor, &first)) {
        need_memory(ARRAY_RESERVE(cursor->bytes, size));
        if (file_read(cursor->file->fd, cursor->bytes.items, size, cursor->position) != size)
            give_up("a temporary file could not be read back");
        cursor->bytes.count = size;
    }
    return cursor->bytes.count;
}

bool event_cursor_next(struct event_cursor *cursor, struct filed_event *filed)
{
    size_t size = size_of_next(cursor, &filed->event);

    if (size > cursor->bytes.count - cursor->offset)
        return false;
    filed->position = cursor->position;
    cursor->position += size;
    cursor->offset += size;
    return true;
}
