#include "sources/openmp/spans.h"

#include "clock/clock.h"
#include "record/ring.h"
#include "record/sites.h"

enum {
    LONG_LOCK_WAIT_NS = 1000
};

/* One region at a time has team 0, which is not written down. In most programs all have it. */
static struct {
    bool is_zero_taken;
    uint32_t last;
} __attribute__((aligned(128))) teams;

/* Regions that this thread has started: how many are open, and which of them has team 0. */
static FAST_THREAD_LOCAL unsigned depth, depth_of_zero;

static void note_team(uint32_t team)
{
    if (UNLIKELY(team))
        rankweave_span_args((rankweave_arg[]){rankweave_int("team", team)}, 1);
}

uint32_t region_begin(uint32_t site)
{
    uint32_t team = 0;

    depth++;
    if (__atomic_exchange_n(&teams.is_zero_taken, true, __ATOMIC_ACQUIRE))
        team = __atomic_fetch_add(&teams.last, 1, __ATOMIC_RELAXED) % INT32_MAX + 1;
    else
        depth_of_zero = depth;
    span_begin(site);
    note_team(team);
    return team;
}

void region_end(void)
{
    if (!depth)
        return;
    rankweave_end();
    if (depth-- == depth_of_zero) {
        depth_of_zero = 0;
        __atomic_store_n(&teams.is_zero_taken, false, __ATOMIC_RELEASE);
    }
}

void share_begin(uint32_t site, uint32_t team)
{
    span_begin(site);
    note_team(team);
}

bool lock_wait_was_long(uint64_t begin_ticks)
{
    uint64_t ticks = clock_ticks() - begin_ticks;

#if defined(__aarch64__)
    uint64_t ticks_per_s;
    __asm__("mrs %0, cntfrq_el0" : "=r"(ticks_per_s));
#else
    const uint64_t ticks_per_s = 2500000000; /* near enough for a threshold */
#endif
    return ticks > (clock_uses_counter ? ticks_per_s / (1000000000 / LONG_LOCK_WAIT_NS)
                                       : LONG_LOCK_WAIT_NS);
}

void lock_wait_record(uint32_t site, uint64_t begin_ticks)
{
    /* A signal handler may have recorded something meanwhile. */
    if (!rankweave_is_enabled() || !sites_is_shown(site) ||
        begin_ticks < thread_ring->chunk.last_ticks)
        return;
    ring_append(begin_ticks, RECORD_BEGIN, &site, 1);
    ring_append(clock_ticks(), RECORD_END, NULL, 0);
}
