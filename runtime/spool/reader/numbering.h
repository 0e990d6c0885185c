/* Gives each message its place in its channel, counted from the start of the run. Ordinarily the
 * order of events says that; but after a flight recorder wraps, ranks begin at different places. */
#ifndef RANKWEAVE_SPOOL_READER_NUMBERING_H
#define RANKWEAVE_SPOOL_READER_NUMBERING_H

#include "base/map.h"
#include "base/ordered_sets.h"
#include "trace/model/model.h"

enum {
    NUMBERED_CHANNEL_LIMIT = 1 << 18
};

struct numbering {
    struct map next_by_channel;
    /* By channel: the numbers of receives that are still open, though later ones have completed. */
    struct ordered_sets holes;
};

/* The key of a send's or a receive's channel. */
uint64_t numbering_channel(uint64_t comm_id, const struct event *event);
/* Takes a send or a receive, and flags it if it gets a number. False when memory runs out. */
MUST_CHECK bool numbering_apply(struct numbering *numbering, const struct process *process,
                                struct event *event);

void numbering_free(struct numbering *numbering);

#endif
