/* Where each rank of some flight recorder dumps is held up, and by whom. */
#ifndef RANKWEAVE_STATUS_FLIGHT_WAITS_H
#define RANKWEAVE_STATUS_FLIGHT_WAITS_H

#include "status/flight_dumps.h"

/* All ranks that wait in one collective share one, which keeps the work linear. */
struct flight_wait {
    rank_list ranks, targets; /* in order */
};

struct flight_place {
    const struct flight_entry *entry; /* that it is in, or NULL */
    struct flight_wait *wait;         /* NULL without an entry */
};

struct flight_waits {
    const struct flight_dumps *dumps;
    struct flight_place *places; /* by rank */
    ARRAY(struct flight_wait *) all;
    struct map of_collectives; /* their addresses, by a hash of group and number */
};

/* False when memory runs out. Free them in any case. */
MUST_CHECK bool flight_waits_find(struct flight_waits *waits, const struct flight_dumps *dumps);
void flight_waits_free(struct flight_waits *waits);

#endif
