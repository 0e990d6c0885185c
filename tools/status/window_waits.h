/* Whom a rank waits for in a call on a window that is no collective: the other side of an epoch,
 * the holder of a lock, or a target that makes no progress. */
#ifndef RANKWEAVE_STATUS_WINDOW_WAITS_H
#define RANKWEAVE_STATUS_WINDOW_WAITS_H

#include "base/map.h"
#include "status/rank_status.h"

struct window_waits {
    const struct job_status *job;
    struct window_user *users;   /* by rank */
    struct map exclusive_claims; /* how many ranks hold or want such a lock, by window and target */
    bool out_of_memory;
};

struct window_wait {
    int32_t rank;
    uint64_t window; /* its id */
    enum site_kind kind;
    int32_t target; /* or UNKNOWN */
};

/* False when memory runs out. */
MUST_CHECK bool window_waits_start(struct window_waits *waits, const struct job_status *job);

/* Takes the end of each call on a window that matters, in each rank's order. */
void window_waits_take(struct window_waits *waits, int32_t rank, enum site_kind kind,
                       const struct event *end, const rank_list *partners);

/* Once all ends are taken: adds the ranks that are awaited. True if they hold a lock. */
bool window_waits_find(struct window_waits *waits, const struct window_wait *wait,
                       rank_list *ranks);

void window_waits_free(struct window_waits *waits);

#endif
