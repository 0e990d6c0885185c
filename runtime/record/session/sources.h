/* Parts that learn of events some time after they happen, such as the GPU's. */
#ifndef RANKWEAVE_RECORD_SESSION_SOURCES_H
#define RANKWEAVE_RECORD_SESSION_SOURCES_H

#include "base/compiler.h"

#include <stdbool.h>

struct event_source {
    /* Records what the source still holds, in bounded time. `is_last` if the session ends next. Any
     * thread may call it, without the session's lock, and also in a forked child. */
    void (*flush)(bool is_last);
    struct event_source *older;
};

/* Once for each source, which lasts for ever. */
void sources_add(struct event_source *source) PRIVATE_EXPORT(sources_add);
void sources_flush(bool is_last);

#endif
