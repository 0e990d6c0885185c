/* The public span functions. */
#include <rankweave.h>

#include "record/clock.h"
#include "record/ring.h"
#include "record/session.h"

int rankweave_private_is_on = 1;

/* The inline paths call nothing, so they need no stack frame. These take all other cases. */
static __attribute__((noinline)) void begin_slowly(rankweave_site *site)
{
    if (!site || !session_start())
        return;
    uint32_t id = session_site_id(site);
    uint64_t ticks = clock_ticks();
    if (id >= CODED_SITE_LIMIT) {
        ring_append(ticks, RECORD_BEGIN, &id, 1);
        return;
    }
    struct ring *ring = thread_ring;
    struct ring_slot slot;
    if (ring_has_room(ring, ticks) || (ring = ring_prepare(ticks, SITE_CODE_BASE + id))) {
        ring_open_with_room(&slot, ring, ticks, SITE_CODE_BASE + id, 0);
        ring_commit(&slot);
    }
}

static __attribute__((noinline)) void end_slowly(void)
{
    if (session_is_recording())
        ring_append(clock_ticks(), RECORD_END, NULL, 0);
}

ALWAYS_INLINE bool append_quickly(uint32_t code)
{
    struct ring *ring = thread_ring;
    struct ring_slot slot;

    if (UNLIKELY(ring->chunk.used >= RING_ROOM || !clock_uses_counter))
        return false;
    uint64_t ticks = clock_counter();
    if (UNLIKELY(ticks - ring->chunk.last_ticks >= DELTA_LIMIT))
        return false;
    ring_open_with_room(&slot, ring, ticks, code, 0);
    ring_commit(&slot);
    return true;
}

void rankweave_begin(rankweave_site *site)
{
    uint32_t id = site ? __atomic_load_n(&site->id, __ATOMIC_RELAXED) : 0;

    if (UNLIKELY(id - 1 >= CODED_SITE_LIMIT - 1 || !append_quickly(SITE_CODE_BASE + id)))
        begin_slowly(site);
}

void rankweave_end(void)
{
    if (UNLIKELY(!append_quickly(RECORD_CODE(RECORD_END, 0))))
        end_slowly();
}
