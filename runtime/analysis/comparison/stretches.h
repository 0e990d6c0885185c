/* Cuts the ranks' timelines into stretches, so that the same stretch is the same part of the
 * program on all ranks of a replica, and compares the ranks in each. A stretch ends at a beat, and
 * only the kinds of beat that all those ranks have equally often, and in the same order, count. */
#ifndef RANKWEAVE_ANALYSIS_COMPARISON_STRETCHES_H
#define RANKWEAVE_ANALYSIS_COMPARISON_STRETCHES_H

#include "analysis/comparison/replicas.h"
#include "analysis/comparison/standings.h"

/* If this rank that slows a farm were mended, a rank would work less by this share. */
struct handover {
    uint32_t stretch;
    int32_t slow_rank;
    float share;
};

/* Sums over a rank's stretches. */
struct stretch_totals {
    int64_t work_ns;
    int64_t lead_ns;    /* where it straggles */
    int64_t deficit_ns; /* what evening out would add to its work; may be negative */
    int64_t moved_ns;   /* what it would add or take away */
};

struct rank_stretches {
    /* The thread that others depend on most. NULL if the rank never communicates. */
    struct timeline *timeline;
    bool is_peer;
    struct standing *standings;       /* by stretch */
    ARRAY(struct handover) handovers; /* by stretch */
    struct stretch_totals totals;
    struct map region_excesses; /* see trimming.h */
};

struct replica_beats {
    uint32_t ranks;
    uint32_t counts[BEAT_KIND_COUNT]; /* how many of each kind end a stretch */
};

struct stretches {
    struct timelines *timelines;
    struct replicas replicas;
    struct replica_beats *beats;  /* by replica */
    struct rank_stretches *ranks; /* this member's */
};

/* All members call these two, once the waits are found and the regions shared. The second may be
 * called again with other peers; at first all ranks are. Both are false if any member has failed.
 */
MUST_CHECK bool stretches_cut(struct stretches *stretches, struct timelines *timelines);
MUST_CHECK bool stretches_compare(struct stretches *stretches);
void stretches_free(struct stretches *stretches);

static inline size_t stretch_count(const struct timeline *timeline)
{
    return timeline->beats.count + 1;
}

/* A stretch has the segments from its first up to the first of the next. */
static inline uint32_t stretch_first_segment(const struct timeline *timeline, size_t stretch)
{
    return !stretch                           ? 0
           : stretch <= timeline->beats.count ? timeline->beats.items[stretch - 1].segment + 1U
                                              : timeline_last_segment(timeline);
}

#endif
