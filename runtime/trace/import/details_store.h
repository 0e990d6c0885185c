/* Details are written once, in the order in which they come, and only tickets for them are sorted.
 * Producers write a few nearly sorted streams, so a few windows on the file catch most reads. */
#ifndef RANKWEAVE_TRACE_IMPORT_DETAILS_STORE_H
#define RANKWEAVE_TRACE_IMPORT_DETAILS_STORE_H

#include "trace/import/space.h"

enum {
    TICKET_SPAN_BITS = 64 - SPACE_OFFSET_BITS,
    DETAILS_WINDOW_COUNT = 32
};

/* For both: set the space, and zero the rest. */
struct details_store {
    struct import_space *space;
    uint64_t offset; /* of the chunk */
    ARRAY(unsigned char) chunk;
};

struct details_cache {
    struct import_space *space;
    struct details_window {
        uint64_t start;
        ARRAY(unsigned char) bytes;
    } windows[DETAILS_WINDOW_COUNT]; /* the last used first */
};

/* The ticket is 0 if there are none. */
MUST_CHECK bool details_store_put(struct details_store *store, const struct details *details,
                                  uint64_t *ticket);
MUST_CHECK bool details_store_flush(struct details_store *store);
void details_store_free(struct details_store *store);

static inline size_t ticket_span(uint64_t ticket)
{
    return ticket % (UINT64_C(1) << TICKET_SPAN_BITS);
}

/* For what was flushed before the cache was first used. Valid until the next call; NULL after a
 * failure. */
MUST_CHECK const struct details *details_cache_get(struct details_cache *cache, uint64_t ticket);
/* Makes `draft` a copy of them, or empty for a ticket of 0. */
MUST_CHECK bool details_draft(details_buffer *draft, struct details_cache *cache, uint64_t ticket);
/* It may then be used anew. */
void details_cache_free(struct details_cache *cache);

#endif
