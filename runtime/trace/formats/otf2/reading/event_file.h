/* A temporary file of translated events, each followed by its details. The records of a request or
 * a collective tell only at its end what the model needs at its start, so an event can be amended.
 */
#ifndef RANKWEAVE_TRACE_FORMATS_OTF2_READING_EVENT_FILE_H
#define RANKWEAVE_TRACE_FORMATS_OTF2_READING_EVENT_FILE_H

#include "trace/model/model.h"

/* The kind of an event that only keeps a place. */
#define EVENT_PLACEHOLDER EVENT_KIND_COUNT

struct event_file {
    int fd;
    uint64_t size;
    ARRAY(unsigned char) unwritten; /* its end */
};

struct filed_event {
    uint64_t position;
    struct event event;
};

struct event_file *event_file_new(void);
/* `details` may be NULL. */
struct filed_event event_file_add(struct event_file *file, struct event event,
                                  const struct details *details);
/* Whether the event has details must stay as it was. */
void event_file_amend(struct event_file *file, const struct filed_event *filed);
void event_file_flush(struct event_file *file);

/* Reads a stretch of a file that is flushed. The caller sets the first three. */
struct event_cursor {
    struct event_file *file;
    uint64_t position, end;
    ARRAY(unsigned char) bytes;
    size_t offset; /* in those, of `position` */
};

/* Fetches at least one event, and about so many. False at the end. */
bool event_cursor_fetch(struct event_cursor *cursor, size_t count);
/* False if no more are fetched. Details are valid until the next fetch. */
bool event_cursor_next(struct event_cursor *cursor, struct filed_event *filed);

#endif
