/* Compares what the ranks of a replica did in one stretch. */
#ifndef RANKWEAVE_ANALYSIS_COMPARISON_STANDINGS_H
#define RANKWEAVE_ANALYSIS_COMPARISON_STANDINGS_H

#include "base/array.h"

#include <stdint.h>

enum {
    NO_PARTNER = -1,
    MANY_PARTNERS = -2
};

/* What one rank did. Its work is all that is its own doing, less the time without a CPU. */
struct effort {
    float work_ns, starved_ns;
    /* The rest shows whether it worked in a farm, and is there only for stretches of several calls.
     * A task is all that lies between two calls which can wait, if that has the heaviest region. */
    uint32_t tasks;
    uint32_t region;                                /* the heaviest, by its shared number */
    float task_ns, task_spread_ns, longest_task_ns; /* the mean; the standard deviation */
    int32_t partner;                                /* the rank whose messages it waited for */
    bool has_atomics;
};

/* How that compares. */
struct standing {
    float lead;      /* the share of its work that exceeds its peers', from 0 to 1 */
    float evening;   /* by what share its work would grow if all had the same; may be negative */
    float spread_ns; /* the largest lead of any rank */
    uint8_t chance;  /* the share of the ranks that straggle, in 255ths */
    bool straggles : 1;
    bool serves : 1; /* it hands out a farm's tasks */
    bool is_slow_worker : 1;
    /* It is a slow worker or a slow master, without which the tasks would be shared differently. */
    bool slows_farm : 1;
    bool is_in_slowed_farm : 1;
    bool is_guilty : 1; /* suspects_find() sets it */
};

struct contestant {
    int32_t rank;
    bool is_peer; /* it is one of those whose work sets the standard */
    const struct effort *effort;
    struct standing *standing;
};

/* Starts zeroed. Its memory is reused from stretch to stretch. */
struct contest {
    ARRAY(struct contestant) ranks; /* in order */
    ARRAY(float) values;
    double mean_work_ns; /* of all but a master */
    size_t workers, farm_slowers;
};

/* Fills in the standings. False when memory runs out. */
MUST_CHECK bool standings_decide(struct contest *contest);
/* By what share a rank's work would shrink if one that slows its farm were mended. */
float standings_handover(const struct contest *contest, const struct contestant *worker,
                         const struct contestant *slow);

#endif
