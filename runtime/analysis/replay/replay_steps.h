/* What members tell the one that replays a run: their timelines' calls, from the last to the first.
 * Several changes are replayed at once, each in a lane. */
#ifndef RANKWEAVE_ANALYSIS_REPLAY_REPLAY_STEPS_H
#define RANKWEAVE_ANALYSIS_REPLAY_REPLAY_STEPS_H

#include "analysis/comparison/trimming.h"
#include "analysis/replay/changes.h"
#include "analysis/timelines/what_if.h"

enum {
    LANES = 8
};

/* What a call depends on, or else a joint collective that depends on the call. */
struct link {
    uint64_t key;     /* of a joint collective; else the time of the arrival */
    int64_t after_ns; /* from the start of the call to the arrival; may be negative */
    uint32_t target;  /* the timeline that arrived; for a joint collective, its size or 0 */
    bool is_joint, is_awaited, can_wait : 1, transfers_aside : 1;
    uint8_t cut_lanes; /* in which it does not hold, a bit each */
};

/* A call. A timeline's last step is for its start, and lies before the run. */
struct replay_step {
    int64_t begin_ns, end_ns;
    int64_t waited_ns;       /* in the call */
    int64_t waited_after_ns; /* from there to the next call, as a GPU can */
    float changes_ns[LANES]; /* to all else from there to the next call */
    uint32_t link_count;
    struct link links[];
};

/* What is the same for all of a member's timelines. */
struct replay_plan {
    struct stretches *stretches;
    const struct changes *changes;
    const struct change *lanes;
    size_t lane_count;
    uint8_t lane_shortfalls[LANES]; /* where each has its own in a shortfall */
    uint8_t apart_lanes;            /* in which replicas do not wait for each other */
    const struct what_ifs *what_ifs;
    uint32_t *region_what_ifs; /* by region; NULL unless a lane has one */
    uint32_t used_what_ifs;    /* those that have changed some time */
};

/* By how much the time since the last step that was told would be shorter. */
struct shortfall {
    double ns[CHANGE_MEND + LANES]; /* by kind of change, and for the other kinds by lane */
    int64_t waited_ns;
};

/* Where the telling of one timeline stands. */
struct step_teller {
    struct timeline *timeline;
    struct segment_cursor cursor;
    const struct rank_stretches *rank;
    uint32_t *order; /* of its dependencies, by the segment in which they take effect */
    uint32_t link_count, untold_links, untold_segments;
    uint32_t next_linked; /* no segment between this and the last that was told has a link */
    uint32_t party, rank_what_ifs;
    size_t
        last_served; /* the stretch in which a farm's master was last told to wait for a worker */
    size_t stretch, handovers, what_if_borders; /* those up to the last segment that was told */
    struct trim trim;                           /* of that stretch, if the rank is guilty there */
    struct shortfall shortfall;
};

typedef ARRAY(char) step_buffer;

/* False when memory runs out. The caller frees `order`. */
MUST_CHECK bool step_teller_start(struct step_teller *teller, const struct timelines *timelines,
                                  struct timeline *timeline);
void step_teller_rewind(struct step_teller *teller, const struct replay_plan *plan);
/* Asks for the memory that the next telling starts with. */
void step_teller_prefetch(const struct step_teller *teller);
/* Appends the steps of the calls that end at `from_ns` or later. False when memory runs out. */
MUST_CHECK bool step_teller_tell(struct step_teller *teller, struct replay_plan *plan,
                                 int64_t from_ns, step_buffer *steps);

#endif
