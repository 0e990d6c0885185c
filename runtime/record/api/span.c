/* The public span functions. */
#include <rankweave.h>

#include "record/api/span.h"

#include "clock/clock.h"
#include "record/api/note.h"
#include "record/ring.h"
#include "record/session/session.h"
#include "record/sites.h"
#include "record/stacks.h"

enum {
    FILTERED_DEPTH = 256 /* deeper spans are recorded whatever their category */
};

/* Which of the spans that took the slow way were left out, so that their ends are too. */
static FAST_THREAD_LOCAL struct {
    uint32_t generation;
    uint32_t depth;
    uint64_t bits[FILTERED_DEPTH / 64];
} skipped;

bool span_is_skipped(void)
{
    uint32_t top = skipped.depth - 1;

    return skipped.generation == session_generation_now() && top < FILTERED_DEPTH &&
           skipped.bits[top / 64] >> top % 64 & 1;
}

/* Returns whether the span is skipped. */
static bool enter_filter(bool is_shown)
{
    uint32_t generation = session_generation_now();

    if (skipped.generation != generation) {
        skipped.generation = generation;
        skipped.depth = 0;
    }
    /* Spans outside all skipped ones need no mark, and may end the quick way. */
    if (is_shown && !skipped.depth)
        return false;
    uint32_t top = skipped.depth++;
    if (top >= FILTERED_DEPTH)
        return false;
    skipped.bits[top / 64] &= ~(UINT64_C(1) << top % 64);
    skipped.bits[top / 64] |= (uint64_t)!is_shown << top % 64;
    return !is_shown;
}

/* The inline paths call nothing, so they need no stack frame. These take all other cases. */
static __attribute__((noinline)) void begin_slowly(rankweave_site *site)
{
    if (!RANKWEAVE_PRIVATE_IS_ON || session_is_locked_here)
        return;
    uint32_t id = sites_id(site ? site : rankweave_site_for(NULL, NULL, NULL, NULL, 0));
    if (!session_start() || enter_filter(sites_is_shown(id)))
        return;
    uint32_t stack = stacks_here(STACKS_OF_SPANS);
    uint64_t ticks = clock_ticks();
    struct ring *ring = thread_ring;
    struct ring_slot slot;
    if (id >= CODED_SITE_LIMIT) {
        ring_append(ticks, RECORD_BEGIN, &id, 1);
    } else if (ring_has_room(ring, ticks) || (ring = ring_prepare(ticks, SITE_CODE_BASE + id))) {
        ring_open_with_room(&slot, ring, ticks, SITE_CODE_BASE + id, 0);
        ring_commit(&slot);
    }
    if (stack)
        note_append(&(struct note){NOTE_ARGUMENTS, .stack = stack});
}

static __attribute__((noinline)) void end_slowly(void)
{
    bool is_skipped = span_is_skipped();

    if (session_is_locked_here)
        return;
    skipped.depth -= skipped.depth != 0;
    if (!is_skipped && session_is_recording())
        ring_append(clock_ticks(), RECORD_END, NULL, 0);
}

ALWAYS_INLINE bool append_quickly(uint32_t code)
{
    struct ring *ring = thread_ring;
    struct ring_slot slot;

    if (UNLIKELY(ring->chunk.used >= ring->pause_at ||
                 !__atomic_load_n(&session_is_quick, __ATOMIC_RELAXED)))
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

void rankweave_begin_named(const char *name, const char *category)
{
    if (RANKWEAVE_PRIVATE_IS_ON)
        rankweave_begin(rankweave_site_for(name, category, NULL, NULL, 0));
}

void rankweave_end(void)
{
    if (UNLIKELY(!append_quickly(RECORD_CODE(RECORD_END, 0))))
        end_slowly();
}
