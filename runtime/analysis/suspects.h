/* Finds the ranks that are clearly busier than the rest and make them wait, and what they share. */
#ifndef RANKWEAVE_ANALYSIS_SUSPECTS_H
#define RANKWEAVE_ANALYSIS_SUSPECTS_H

#include "analysis/blame.h"

/* Less than this share of the run is within the noise of most machines. */
#define LEAST_SAVING 0.04

enum kinship {
    KIN_NONE,
    KIN_HOST, /* they are all the ranks of some hosts */
    KIN_AXIS  /* or of some coordinates of `axis` */
};

struct suspects {
    bool *has; /* by rank index; the caller frees it */
    size_t count;
    enum kinship kinship;
    enum axis axis;
    int64_t caused_ns;
    int64_t saving_ns; /* if they were like the rest */
};

/* The count is 0 if there are none. False when memory runs out. */
MUST_CHECK bool suspects_find(struct suspects *suspects, const struct blame *blame);

#endif
