#include "mpi/calls/polls.h"

#include "mpi/calls/call_records.h"
#include "mpi/calls/callers.h"

#include <string.h>

enum {
    FIRST_STRIDE = 4,
    /* Samples come about this many ticks apart, within these limits on the calls between them. */
    SAMPLE_SPACING_TICKS = 1 << 17,
    LEAST_STRIDE = 8,
    MOST_STRIDE = 1024
};

static uint64_t clock_cost_ticks;

void polls_start(void)
{
    enum {
        READS = 64
    };

    /* A mean over a batch, since some counters advance in steps larger than one read. */
    clock_cost_ticks = UINT64_MAX;
    for (int batch = 0; batch < 8; batch++) {
        uint64_t first = clock_ticks(), last = first;
        for (int read = 0; read < READS; read++)
            last = clock_ticks();
        clock_cost_ticks = MIN(clock_cost_ticks, (last - first) / READS);
    }
}

/* The distance varies, so that samples do not fall in step with the program's loop. */
static void plan_sample(uint32_t stride)
{
    poll_run.random = poll_run.random * 1664525 + 1013904223;
    poll_run.stride = stride;
    poll_run.until_sample = stride / 2 + ((poll_run.random >> 16) * stride >> 16);
}

static struct polls_record *open_record(enum function function, uint64_t ticks)
{
    struct ring_slot slot;

    if (!function_is_shown(function)) {
        if (thread_ring->chunk.used < RING_ROOM)
            thread_ring->polls_end = thread_ring->chunk.used;
        return &poll_run.hidden;
    }
    struct polls_record record = {.site = shown_caller_site(function, call_state.frame)};
    uint64_t sequence = thread_ring->chunk.sequence;
    uint32_t *words = ring_open(&slot, ticks, RECORD_POLLS, WORDS_OF(record));
    /* A drain takes the run's other records with it. */
    if (!words || slot.ring->chunk.sequence != sequence)
        memset(poll_run.records, 0, sizeof poll_run.records);
    if (!words)
        return NULL;
    memcpy(words, &record, sizeof record);
    ring_commit(&slot);
    slot.ring->polls_end = slot.end;
    return (struct polls_record *)words;
}

/* A timed call stands for all since the last timed one, but never for more time than has passed:
 * it may just have been interrupted. Returns the ticks since that one. */
static uint64_t add_sample(struct polls_record *record, uint64_t first_ticks, uint64_t start_ticks,
                           uint64_t end_ticks)
{
    uint64_t taken =
        MAX(end_ticks, start_ticks + clock_cost_ticks) - start_ticks - clock_cost_ticks;
    uint64_t observed = MAX(end_ticks, first_ticks) - first_ticks;
    uint64_t passed = observed - MIN(observed, wide_value(record->observed_ticks));
    uint64_t claimed = poll_run.start_ticks + poll_run.estimated_ticks;
    uint64_t estimate = MIN(taken * (record->calls - record->observed_calls), passed);

    estimate = MIN(estimate, MAX(end_ticks, claimed) - claimed);
    poll_run.estimated_ticks += estimate;
    record->estimated_ticks = wide_from(wide_value(record->estimated_ticks) + estimate);
    record->observed_ticks = wide_from(observed);
    record->observed_calls = record->calls;
    return passed;
}

void polls_count_hidden(void)
{
    hidden_polls_count(poll_run.hidden.calls);
    poll_run.hidden.calls = 0;
}

void poll_record_failure(enum function function, enum poll_kind kind, uint64_t start_ticks)
{
    uint64_t end_ticks = clock_ticks();
    struct polls_record *record = poll_run.records[kind];
    bool is_new_run = !poll_run_goes_on() || (record && record->calls > INT32_MAX);
    uint32_t stride = FIRST_STRIDE;

    if (is_new_run) {
        memset(poll_run.records, 0, sizeof poll_run.records);
        poll_run.start_ticks = start_ticks;
        poll_run.estimated_ticks = 0;
    }
    /* Another thread may have ended a pause. */
    if (is_new_run || !record || record == &poll_run.hidden) {
        poll_run.records[kind] = record = open_record(function, start_ticks);
        poll_run.first_ticks[kind] = start_ticks;
    }
    if (record == &poll_run.hidden) {
        record->calls++;
        polls_count_hidden();
        stride = MOST_STRIDE;
    } else if (record) {
        record->calls++;
        __atomic_store_n(&thread_ring->polled_ticks, end_ticks, __ATOMIC_RELAXED);
        uint64_t passed = add_sample(record, poll_run.first_ticks[kind], start_ticks, end_ticks);
        if (!is_new_run)
            stride = passed < SAMPLE_SPACING_TICKS ? MIN(poll_run.stride * 4, MOST_STRIDE)
                                                   : MAX(poll_run.stride / 2, LEAST_STRIDE);
    }
    plan_sample(stride);
    call_state.frame = 0;
}

void poll_note_polled(enum poll_kind kind, struct polled polled)
{
    struct polled *known = &poll_run.records[kind]->polled;

    if (!known->form) {
        *known = polled;
        return;
    }
    if (known->form == POLLED_MESSAGE && known->tag != polled.tag)
        known->tag = polled.tag = TAG_ANY;
    known->varies |=
        known->comm != polled.comm || wide_value(known->digest) != wide_value(polled.digest);
}

struct polled polled_requests(struct saved_requests saved)
{
    return (struct polled){saved.handles ? POLLED_REQUESTS : POLLED_UNKNOWN,
                           .digest = digest_of_requests(saved.handles, saved.count)};
}

struct polled polled_message(MPI_Comm comm, int peer, int tag)
{
    return (struct polled){POLLED_MESSAGE,
                           .comm = comm_find((uintptr_t)comm)->index & POLLED_COMM_MASK,
                           .peer = portable_peer(peer), .tag = portable_tag(tag)};
}

struct polled polled_window(uintptr_t window)
{
    return (struct polled){window == NO_HANDLE ? POLLED_UNKNOWN : POLLED_WINDOW,
                           .comm = comm_find(window)->index & POLLED_COMM_MASK};
}

uint64_t poll_succeed(enum poll_kind kind, uint64_t start_ticks)
{
    if (!start_ticks && poll_run_goes_on())
        poll_run.records[kind]->calls--;
    if (!start_ticks)
        return stretch_end_now();
    stretch_end_at(start_ticks);
    return start_ticks;
}

__attribute__((noinline)) int poll_enter_late(int result, enum function function,
                                              enum poll_kind kind, uintptr_t window,
                                              uint64_t start_ticks)
{
    call_enter_ordered_on(function, start_ticks ? ROLE_PLAIN : ROLE_UNTIMED, window,
                          poll_succeed(kind, start_ticks));
    return result;
}
