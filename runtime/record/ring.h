/* The hot path: appending a record to the calling thread's ring.
 *
 *     uint32_t *payload = ring_open(&slot, ticks, code);
 *     if (payload) { fill it; ring_commit(&slot); }
 *
 * The ring lies in a shared file mapping, so a committed record survives any death of the
 * process. */
#ifndef RANKWEAVE_RECORD_RING_H
#define RANKWEAVE_RECORD_RING_H

#include "base/compiler.h"
#include "base/record_format.h"
#include "base/spool_format.h"

#include <stdbool.h>

enum {
    /* Below this, a time record and the longest other record still fit. */
    RING_ROOM = RING_WORDS - 2 * RECORD_WORD_LIMIT
};

/* Never NULL: a thread without a ring of its own has one that is always full. */
extern FAST_THREAD_LOCAL struct ring *thread_ring PRIVATE_EXPORT(thread_ring);

/* Registers the thread, drains its ring or sets its time, so that a record at `ticks` fits with
 * a delta of 0. NULL if it cannot be recorded. Keeps errno. */
struct ring *ring_prepare(uint64_t ticks, uint32_t code) PRIVATE_EXPORT(ring_prepare);

struct ring_slot {
    struct ring *ring;
    uint32_t end;
};

ALWAYS_INLINE bool ring_has_room(const struct ring *ring, uint64_t ticks)
{
    return ring->chunk.used < RING_ROOM && ticks - ring->last_ticks < DELTA_LIMIT;
}

ALWAYS_INLINE uint32_t *ring_open_with_room(struct ring_slot *slot, struct ring *ring,
                                            uint64_t ticks, uint32_t code, uint32_t words)
{
    uint32_t used = ring->chunk.used;

    ring->words[used] = (uint32_t)(ticks - ring->last_ticks) << CODE_BITS | code;
    ring->last_ticks = ticks;
    *slot = (struct ring_slot){ring, used + 1 + words};
    return &ring->words[used + 1];
}

ALWAYS_INLINE uint32_t *ring_open(struct ring_slot *slot, uint64_t ticks, enum record_kind kind,
                                  uint32_t words)
{
    struct ring *ring = thread_ring;

    if (UNLIKELY(!ring_has_room(ring, ticks)) &&
        !(ring = ring_prepare(ticks, RECORD_CODE(kind, words))))
        return NULL;
    return ring_open_with_room(slot, ring, ticks, RECORD_CODE(kind, words), words);
}

ALWAYS_INLINE void ring_commit(const struct ring_slot *slot)
{
    __atomic_store_n(&slot->ring->chunk.used, slot->end, __ATOMIC_RELEASE);
}

/* Appends a record whose payload is the first `words` words of `payload`. */
ALWAYS_INLINE void ring_append(uint64_t ticks, enum record_kind kind, const void *payload,
                               uint32_t words)
{
    struct ring_slot slot;
    uint32_t *target = ring_open(&slot, ticks, kind, words);

    if (LIKELY(target)) {
        if (words)
            __builtin_memcpy(target, payload, words * sizeof *target);
        ring_commit(&slot);
    }
}

/* Leaves the calling thread without a ring: after fork, the mapping is the parent's. */
void ring_abandon(void);

/* Events lost so far by threads that got no ring, and which the spool therefore cannot count. */
uint64_t ring_homeless_events(void) PRIVATE_EXPORT(ring_homeless_events);

#endif
