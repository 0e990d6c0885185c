/* Keeps what the analysis has found for each call, until a walk comes to that call. */
#ifndef RANKWEAVE_QUERY_CALL_LEDGER_H
#define RANKWEAVE_QUERY_CALL_LEDGER_H

#include "analysis/analysis.h"
#include "query/walk.h"

struct call_ledger {
    const struct run *run; /* not needed for freeing */
    struct rank_ledger *ranks;
    size_t rank_count;
    struct analysis analysis;
};

struct call_entry {
    int64_t begin_ns;
    const char *path; /* or NULL; it lasts as long as the ledger */
    struct call_times times;
};

/* Analyses all ranks, since any may be waited for, and keeps the calls of the selected ones. False
 * with a message. The ledger must be freed in either case. */
MUST_CHECK bool call_ledger_fill(struct call_ledger *ledger, const struct run *run,
                                 const struct filter *filter, bool wants_paths);

/* Takes each zone of the walk, selected or not. NULL if it is no call, or was not judged. */
const struct call_entry *call_ledger_take(struct call_ledger *ledger, const struct walk *walk,
                                          const struct item *item);

/* The thread's wait for the end of the run, unless a call has that; or NULL. */
const struct call_entry *call_ledger_ending(const struct call_ledger *ledger,
                                            const struct walk *walk, size_t thread);

void call_ledger_free(struct call_ledger *ledger);

#endif
