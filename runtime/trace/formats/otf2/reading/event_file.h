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

#endif
