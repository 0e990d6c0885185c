/* Two clock reads cost more than a failed MPI_Test does, and a program may make millions. A run of
 * failed polls, with no other event between them, is therefore one record per function, whose
 * count is raised in place. Only a few calls are timed, and stand for the others. */
#ifndef RANKWEAVE_MPI_CALLS_POLLS_H
#define RANKWEAVE_MPI_CALLS_POLLS_H

#include "mpi/calls/completion.h"
#include "record/off_cpu/off_cpu.h"

enum poll_kind {
    POLL_TEST,
    POLL_TESTALL,
    POLL_TESTANY,
    POLL_TESTSOME,
    POLL_GET_STATUS,
    POLL_GET_STATUS_ALL,
    POLL_GET_STATUS_ANY,
    POLL_GET_STATUS_SOME,
    POLL_IPROBE,
    POLL_IMPROBE,
    POLL_WIN_TEST,
    POLL_PARRIVED,
    POLL_KIND_COUNT
};

struct poll_run {
    uint32_t until_sample;
    uint32_t stride;
    uint32_t random;
    struct polls_record *records[POLL_KIND_COUNT]; /* in the ring; NULL if not yet in this run */
    uint64_t first_ticks[POLL_KIND_COUNT];
    uint64_t start_ticks;
    uint64_t estimated_ticks;
    struct polls_record hidden;
};

/* It lies in librankweave-mpi; entry/state.h says why. */
extern FAST_THREAD_LOCAL struct poll_run poll_run PRIVATE_EXPORT(poll_run);
_Static_assert(sizeof poll_run <= POLL_RUN_SIZE, "librankweave-mpi has too little room for it");

void polls_start(void);

ALWAYS_INLINE bool poll_run_goes_on(void)
{
    return thread_ring->chunk.used == thread_ring->polls_end;
}

/* Counts a call that needs no timing as failed in advance, which leaves nothing to do after it. */
ALWAYS_INLINE bool poll_count_untimed(enum poll_kind kind)
{
    struct polls_record *record = poll_run.records[kind];

    if (UNLIKELY(!record || !poll_run_goes_on() || poll_run.until_sample <= 1))
        return false;
    poll_run.until_sample--;
    record->calls++;
    return true;
}

/* The same, and claims the call. A run goes on only while we trace, so that needs no check. */
ALWAYS_INLINE bool poll_claim_untimed(enum poll_kind kind, const void *frame)
{
    if (UNLIKELY(call_state.frame || !poll_count_untimed(kind)))
        return false;
    call_state.frame = (uintptr_t)frame;
    return true;
}

/* For a poll that is timed. */
ALWAYS_INLINE uint64_t poll_start_ticks(void)
{
    return poll_run_goes_on() ? clock_ticks() : stretch_end_now();
}

/* Hands the thread's hidden polls on to hidden.h. Call it before a pause begins or ends. */
void polls_count_hidden(void);

void poll_record_failure(enum function function, enum poll_kind kind, uint64_t start_ticks);

/* Tells `rankweave status` what a run asks about, in case it never ends. A run of a few polls is
 * spared that: it is noted before each timed poll but the first. `window` may be NO_HANDLE. */
void poll_note_polled(enum poll_kind kind, struct polled polled);
struct polled polled_requests(struct saved_requests saved);
struct polled polled_message(MPI_Comm comm, int peer, int tag);
struct polled polled_window(uintptr_t window);

/* For a poll that succeeded; `start_ticks` is 0 if it was not timed. The first returns when it is
 * taken to have begun. The second records its entry, and returns `result`; `window` may be
 * NO_HANDLE. */
uint64_t poll_succeed(enum poll_kind kind, uint64_t start_ticks);
int poll_enter_late(int result, enum function function, enum poll_kind kind, uintptr_t window,
                    uint64_t start_ticks);

#endif
