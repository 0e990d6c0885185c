/* Finds the culprits, and what each kind of mending would save. */
#ifndef RANKWEAVE_ANALYSIS_DIAGNOSIS_H
#define RANKWEAVE_ANALYSIS_DIAGNOSIS_H

#include "analysis/parties.h"
#include "analysis/timelines/options.h"

/* Only member 0's is of use. A zeroed one is empty. */
struct diagnosis {
    bool is_made;
    struct phases phases;
    int64_t steady_starved_ns; /* the longest that a rank lacked a CPU within the longest loop */
    struct rank_case *cases;   /* by rank index */
    struct parties culprits;
    bool *is_light;         /* by rank index: it has much less work than the rest */
    bool are_culprits_most; /* they were found by comparing them with the light ranks */

    /* The lengths of the replicas as they ran, and the one that the savings are of: the first
     * culprit's, or else the longest. */
    ARRAY(double) replica_ns;
    uint32_t replica;
    double saving_ns[CHANGE_MEND + 1]; /* by kind of change; the last is for all culprits */
    double ideal_ns;                   /* the whole run's length on an ideal network */
    double what_if_ns[WHAT_IF_LIMIT]; /* likewise, for each what-if; negative if it names nothing */
};

/* All members call it, once member 0 has the accounts. False if any member has failed. */
MUST_CHECK bool diagnosis_make(struct diagnosis *diagnosis, struct timelines *timelines,
                               const struct blame *blame, const struct analysis_options *options);
void diagnosis_free(struct diagnosis *diagnosis);

#endif
