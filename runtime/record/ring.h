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
#include "spool/format/record_format.h"
#include "spool/format/spool_format.h"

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
    return ring->chunk.used < ring->pause_at && ticks - ring->chunk.last_ticks < DELTA_LIMIT;
}

ALWAYS_INLINE uint32_t *ring_open_with_room(struct ring_slot *slot, struct ring *ring,
                                            uint64_t ticks, uint32_t code, uint32_t words)
{
    uint32_t used = ring->chunk.used;

    ring->words[used] = (uint32_t)(ticks - ring->chunk.last_ticks) << CODE_BITS | code;
    __atomic_store_n(&ring->chunk.last_ticks, ticks, __ATOMIC_RELAXED);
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

ALWAYS_INLINE uint32_t payload_word(const void *payload, uint32_t index)
{
    uint32_t word;

    __builtin_memcpy(&word, (const char *)payload + index * sizeof word, sizeof word);
    return word;
}

/* The fractions of the roots of primes, whose multiples spread evenly. */
ALWAYS_INLINE uint32_t word_factor(uint32_t index)
{
    static const uint32_t factors[] = {0x6a09e667, 0xbb67ae85, 0x3c6ef373, 0xa54ff53b,
                                       0x510e527f, 0x9b05688d, 0x1f83d9ab, 0x5be0cd19};

    return factors[index % COUNT_OF(factors)];
}

#define FOR_EACH_WORD(index, words) \
    _Pragma("GCC unroll 16") for (uint32_t index = 0; index < (words); index++)

/* Appends a record whose payload is the first `words` words of `payload`. Programs make the same
 * calls over and over, and looking for an earlier copy costs less than draining another one. */
ALWAYS_INLINE void ring_append(uint64_t ticks, enum record_kind kind, const void *payload,
                               uint32_t words)
{
    struct ring *ring = thread_ring;
    struct ring_slot slot;
    uint32_t code = RECORD_CODE(kind, words), hash = code * word_factor(words);

    if (UNLIKELY(!ring_has_room(ring, ticks)) && !(ring = ring_prepare(ticks, code)))
        return;
    /* The products do not wait for each other, and the next reading of the clock waits for all. */
    FOR_EACH_WORD (i, words)
        hash += payload_word(payload, i) * word_factor(i);
    uint16_t *recent = &ring->recent[hash >> (32 - RECENT_BITS)];
    uint32_t used = ring->chunk.used, earlier = words ? *recent : 0;

    if (earlier && used - earlier < REPEAT_DISTANCE_LIMIT - 1) {
        uint32_t difference = ring->words[earlier - 1] % CODE_LIMIT ^ code;
        FOR_EACH_WORD (i, words)
            difference |= ring->words[earlier + i] ^ payload_word(payload, i);
        if (LIKELY(!difference)) {
            ring_open_with_room(&slot, ring, ticks, REPEAT_CODE_BASE + used - earlier + 1, 0);
            ring_commit(&slot);
            return;
        }
    }
    uint32_t *target = ring_open_with_room(&slot, ring, ticks, code, words);
    FOR_EACH_WORD (i, words)
        target[i] = payload_word(payload, i);
    if (words)
        *recent = (uint16_t)(used + 1);
    ring_commit(&slot);
}

/* The same as ring_open(), for a record with `extra` more words than its head says. */
uint32_t *ring_open_long(struct ring_slot *slot, uint64_t ticks, enum record_kind kind,
                         uint32_t words, uint32_t extra) PRIVATE_EXPORT(ring_open_long);

/* The name that the program gave the calling thread, or else the system's. */
void ring_thread_name(char name[THREAD_NAME_SIZE]) PRIVATE_EXPORT(ring_thread_name);

/* Call these with the session lock held. */

/* Cuts all rings off from the spool, for another session to start. Threads may still be writing. */
void ring_detach_all(void);
/* In a forked child, where the rings are the parent's and their threads are gone. */
void ring_forget_all(void);

/* Events lost so far by threads that got no ring, and which the spool does not count yet. */
uint64_t ring_homeless_events(void) PRIVATE_EXPORT(ring_homeless_events);
void ring_forget_homeless_events(uint64_t count);

#endif
