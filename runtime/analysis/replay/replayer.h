/* Replays steps from the end of the run to its start. For each timeline and lane it keeps a *gain*:
 * how much longer the changed run would be than the real one, going by the longest chain of
 * dependencies from that point to the end. Waiting, and an arrival's slack, make it smaller. */
#ifndef RANKWEAVE_ANALYSIS_REPLAY_REPLAYER_H
#define RANKWEAVE_ANALYSIS_REPLAY_REPLAYER_H

#include "analysis/replay/replay_steps.h"

struct gains {
    double ns[LANES];
};

/* Gains that wait for their timeline or their collective. */
struct held_gains {
    struct gains gains;
    uint32_t takers; /* of a collective's so far; the next free one, from 1, if it is free itself */
};

struct postponed {
    int64_t arrival_ns;
    uint32_t held;
};

struct played_timeline {
    uint32_t id, replica;
    int64_t position_ns;
    struct gains gains;
    ARRAY(struct postponed) postponed; /* a heap of those who depend on it earlier */
    ARRAY(struct link) awaited;        /* the collectives that await its last step */
};

/* Some consecutive steps of one timeline, in `steps`. */
struct step_run {
    uint32_t id;
    size_t first, end;
};

struct queued_step {
    uint64_t age_ns; /* how long before the latest of the queue it ends */
    uint32_t offset; /* in `steps`, in words of 8 bytes */
    uint32_t timeline;
};

typedef ARRAY(struct queued_step) step_queue;

/* Starts zeroed, but for the first two. */
struct replayer {
    int id_shift;
    double transfer_factors[LANES]; /* for transfers that run beside a timeline */
    ARRAY(struct played_timeline) timelines;
    ARRAY(uint32_t) first_places; /* of each rank's timelines */
    ARRAY(struct held_gains) held;
    uint32_t first_free;    /* from 1, or 0 */
    struct map collectives; /* their held gains by key, from 1 */
    step_buffer steps;
    ARRAY(struct step_run) runs;
    step_queue queue, spare_queue;
};

/* These are false when memory runs out. `idle_ns` is from the timeline's end to the run's, or
 * negative if its end does not hold the run up. A rank's timelines must come together, in order. */
MUST_CHECK bool replayer_add_timeline(struct replayer *replayer, uint32_t id, uint32_t replica,
                                      int64_t end_ns, int64_t idle_ns);
MUST_CHECK bool replayer_add_steps(struct replayer *replayer, uint32_t id, const void *steps,
                                   size_t size);
/* Plays the steps that were added. No later ones may end after any of these. */
MUST_CHECK bool replayer_play(struct replayer *replayer);
void replayer_free(struct replayer *replayer);

#endif
