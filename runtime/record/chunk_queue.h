/* The chunks that this process's spool holds, in the order in which they were written. Call these
 * with the session lock held. */
#ifndef RANKWEAVE_RECORD_CHUNK_QUEUE_H
#define RANKWEAVE_RECORD_CHUNK_QUEUE_H

#include "base/compiler.h"
#include "spool/format/spool_format.h"

#include <stdbool.h>

struct queued_chunk {
    struct chunk_header header;
    uint64_t offset, check;
    /* How much had been recorded once it was written: bytes, but at least some kB for each chunk.
     */
    uint64_t progress;
    uint32_t capacity;
    uint32_t newer; /* its number, or 0 */
};

/* Chunks have numbers from 1. These are 0 if there is none. */
uint32_t chunk_queue_oldest(void);
uint32_t chunk_queue_newest(void);
/* Valid until the next one is added. */
const struct queued_chunk *chunk_queue_at(uint32_t number);
/* That of the newest. */
uint64_t chunk_queue_progress(void);

/* Makes room to add one. Failure sets errno. */
MUST_CHECK bool chunk_queue_reserve(void);
/* Sets its progress and its link. */
void chunk_queue_add(struct queued_chunk chunk);
/* The next one that is added may get its number. */
void chunk_queue_remove_oldest(void);
void chunk_queue_reset(bool is_forked_child);

#endif
