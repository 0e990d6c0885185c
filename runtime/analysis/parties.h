/* Groups the suspects into parties, and keeps those that a replay shows to cost time. Only member 0
 * does this. */
#ifndef RANKWEAVE_ANALYSIS_PARTIES_H
#define RANKWEAVE_ANALYSIS_PARTIES_H

#include "analysis/comparison/suspects.h"
#include "analysis/replay/changes.h"

/* What mending something would save. */
struct remedy {
    size_t alone, spared; /* changes: that mends only it, and that mends all else */
    double saving_ns;
    bool needs_others; /* that saving comes only once the other parties are mended */
};

/* Suspects that are slow in the same region at the same time. */
struct party {
    uint32_t replica;
    double excess_ns, slowdown;
    bool recurs, is_in_steady_loop;
    struct remedy remedy;
    /* The regions that hold a good part of its excess, the largest first. */
    size_t region_count;
    struct excess regions[EXCESS_REGIONS];
    struct remedy region_remedies[EXCESS_REGIONS];
};

struct parties {
    struct party all[PARTY_LIMIT];
    size_t count;
    uint8_t *of_rank; /* by rank index; NO_PARTY for none */
};

/* What a party must save, and how to read that off a replay. */
struct party_standard {
    const double *lengths_ns; /* by change, and within that by replica */
    size_t replica_count;
    size_t unchanged, all_mended; /* changes */
    double steady_ns;             /* the length of the longest loop, or 0 */
    double waiting_ns;            /* of all ranks */
};

/* `may_be_most` lets a party have most of the ranks. */
void parties_form(struct parties *parties, const struct rank_case *cases, size_t rank_count,
                  bool may_be_most);
/* Adds the changes that judge them, after the one that changes nothing, and sets `all_mended`.
 * False when memory runs out. */
MUST_CHECK bool parties_plan(struct parties *parties, struct changes *changes,
                             const struct rank_case *cases, size_t rank_count,
                             struct party_standard *standard);
/* Sets the savings, and lets off those that save too little. Returns whether any were. */
bool parties_judge(struct parties *parties, size_t rank_count,
                   const struct party_standard *standard);

#endif
