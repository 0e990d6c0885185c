/* Finds the ranks that do notably more work than their peers, and not by chance. Whether that holds
 * anybody up is for the replay to say. */
#ifndef RANKWEAVE_ANALYSIS_COMPARISON_SUSPECTS_H
#define RANKWEAVE_ANALYSIS_COMPARISON_SUSPECTS_H

#include "analysis/comparison/phases.h"
#include "analysis/timelines/blame.h"

/* Less than this share of the run is within the noise of most machines. */
#define LEAST_SAVING 0.04
/* This much of the run, or of its longest loop, matters even if it is lost only once, or if the
 * loop is a small part of the run. */
#define NOTABLE_SAVING 0.10

enum {
    EXCESS_REGIONS = 3
};

struct excess {
    uint32_t region; /* its shared number */
    double excess_ns;
    struct period period; /* in cropped times */
};

/* What the comparison says of one rank. */
struct rank_case {
    int32_t rank;
    uint32_t replica;
    struct stretch_totals totals;
    int64_t serving_ns; /* its waiting as a farm's master, which is idleness */
    int64_t apart_ns;   /* its waiting for other replicas */
    bool has_threads;   /* several of them call MPI */

    /* The rest is zero unless it is a suspect. */
    double excess_ns;
    struct excess regions[EXCESS_REGIONS]; /* the largest first */
    double slowdown;                       /* of its tasks, if it is a slow worker in a farm */
    bool recurs;
    bool is_in_steady_loop;
};

/* All members call it, after the comparison. Member 0 gets a case for each rank in `cases`, by rank
 * index; one that never communicates gets a zeroed one. False if any member has failed. */
MUST_CHECK bool suspects_find(struct rank_case *cases, struct stretches *stretches,
                              const struct phases *phases, const struct blame *blame);

#endif
