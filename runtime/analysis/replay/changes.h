/* The ways in which a replay changes a run. */
#ifndef RANKWEAVE_ANALYSIS_REPLAY_CHANGES_H
#define RANKWEAVE_ANALYSIS_REPLAY_CHANGES_H

#include "analysis/timelines/left_out.h"

#include <stdint.h>

enum change_kind {
    CHANGE_NOTHING,
    CHANGE_IDEAL_NETWORK, /* transfer takes no time */
    CHANGE_NO_IO,
    CHANGE_OWN_CORES, /* no rank lacks a CPU */
    CHANGE_EVEN_WORK, /* in each stretch, all ranks have the same work */
    CHANGE_KEEP_PACE, /* in each stretch, no rank has more than its peers */
    /* The kinds before this one need nothing but their kind. */
    CHANGE_MEND, /* some suspects are as quick as their peers */
    CHANGE_WHAT_IF
};

enum {
    PARTY_LIMIT = 8,
    NO_PARTY = PARTY_LIMIT
};

/* A party is some suspects that are slow in the same place at the same time. */
struct change {
    uint32_t kind;
    uint32_t is_apart; /* replicas do not wait for each other */
    uint32_t what_if;
    uint32_t parties; /* those that are mended, a bit each */
    /* In this region, by its shared number, it is the other way round for this party. */
    uint32_t excepted_party, excepted_region;
    struct period mended; /* in which those that are mended were slow */
};

static inline bool change_mends(const struct change *change, uint32_t party, uint32_t region)
{
    return change->kind == CHANGE_MEND &&
           (change->parties >> party & 1) !=
               (party == change->excepted_party && region == change->excepted_region);
}

struct party_member {
    int32_t rank;
    uint32_t party;
};

struct changes {
    ARRAY(struct change) all;
    ARRAY(struct party_member) members; /* by rank */
};

#endif
