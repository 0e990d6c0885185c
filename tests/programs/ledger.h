/* What a test program really sent and received, for tests/support/ledger.py to compare with the
 * arrows. Every message carries an id that no other has. Each thread keeps a file of its own. */
#ifndef RANKWEAVE_TESTS_LEDGER_H
#define RANKWEAVE_TESTS_LEDGER_H

#include <inttypes.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Thread_local FILE *ledger;
static int ledger_rank;
static bool ledger_is_paused;

static inline void ledger_start(void)
{
    MPI_Comm_rank(MPI_COMM_WORLD, &ledger_rank);
}

static inline int64_t ledger_new_id(void)
{
    static int64_t count;

    return (int64_t)ledger_rank << 32 | __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED);
}

static inline void ledger_note(const char *side, const char *function, int64_t id)
{
    char path[64];

    if (!ledger) {
        snprintf(path, sizeof path, "ledger.%d.%ld", ledger_rank, syscall(SYS_gettid));
        ledger = fopen(path, "w");
    }
    if (!ledger_is_paused)
        fprintf(ledger, "%s %s %" PRId64 "\n", side, function, id);
}

/* `function` is the call that started the send, or that first showed the receive to be complete. */
static inline void ledger_sent(const char *function, int64_t id)
{
    ledger_note("sent", function, id);
}

static inline void ledger_received(const char *function, int64_t id)
{
    ledger_note("received", function, id);
}

#endif
