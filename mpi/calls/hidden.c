#include "mpi/calls/hidden.h"

#include "clock/clock.h"
#include "mpi/calls/callers.h"
#include "record/facts.h"

enum {
    /* Up to these, only the first addition is noted at once. */
    SMALL_TICKS = 1 << 20,
    SMALL_POLL_COUNT = 1 << 10
};

struct total {
    uint64_t sum;
    uint64_t noted_again_at;
};

static struct total call_ticks, polls;

void hidden_note_totals(void)
{
    uint64_t ticks = __atomic_load_n(&call_ticks.sum, __ATOMIC_RELAXED);
    uint64_t poll_count = __atomic_load_n(&polls.sum, __ATOMIC_RELAXED);

    if (!ticks && !poll_count)
        return;
    struct calibration calibration = clock_calibrate();
    double call_ns = (double)ticks * calibration_ns_per_tick(&calibration);
    facts_add((rankweave_arg[]){rankweave_int(HIDDEN_CALL_NS_FACT, (int64_t)call_ns),
                                rankweave_int(HIDDEN_POLLS_FACT, (int64_t)poll_count)},
              2);
}

/* Noting a total whenever it has doubled leaves half of it or more for a job that is killed. */
static void add(struct total *total, uint64_t amount, uint64_t small)
{
    uint64_t sum = __atomic_add_fetch(&total->sum, amount, __ATOMIC_RELAXED);

    if (sum <= __atomic_load_n(&total->noted_again_at, __ATOMIC_RELAXED))
        return;
    __atomic_store_n(&total->noted_again_at, MAX(2 * sum, small), __ATOMIC_RELAXED);
    hidden_note_totals();
}

void hidden_polls_count(uint64_t count)
{
    if (!visibility_is_paused())
        add(&polls, count, SMALL_POLL_COUNT);
}

/* The waits in MPI_Init and MPI_Finalize lie outside the run. */
static bool can_wait(struct meaning meaning)
{
    switch (meaning.kind) {
    case KIND_OTHER_CALL:
        return meaning.traits & CALL_MAY_WAIT;
    case KIND_INIT:
    case KIND_FINALIZE:
    case KIND_ABORT:
    case KIND_CONTROL:
    case KIND_START:
        return false;
    default:
        return !(meaning.traits & (CALL_IS_NONBLOCKING | CALL_IS_PERSISTENT));
    }
}

void hidden_call_begin(enum function function)
{
    struct meaning meaning = function_meaning(function);

    if (meaning.kind == KIND_POLL || meaning.kind == KIND_WINDOW_SYNC)
        hidden_polls_count(1);
    else if (!visibility_is_paused() && can_wait(meaning))
        call_state.hidden_since_ticks = clock_ticks();
}

void hidden_call_count(void)
{
    int64_t ticks = (int64_t)(clock_ticks() - call_state.hidden_since_ticks);

    call_state.hidden_since_ticks = 0;
    add(&call_ticks, (uint64_t)MAX(ticks, 1), SMALL_TICKS);
}
