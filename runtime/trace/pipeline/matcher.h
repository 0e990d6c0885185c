/* Pairs the sends and receives that arrive at one rank. On each channel the k-th send belongs to
 * the k-th posted receive; time plays no part. Only unpaired halves are held. */
#ifndef RANKWEAVE_TRACE_PIPELINE_MATCHER_H
#define RANKWEAVE_TRACE_PIPELINE_MATCHER_H

#include "base/compiler.h"
#include "base/ordered_sets.h"

struct half {
    int64_t time_ns;
    uint64_t token; /* the caller's */
};

enum match_result {
    MATCH_FOUND,
    MATCH_WAITING,
    MATCH_NO_MEMORY
};

struct matcher {
    struct map channel_by_key;
    ARRAY(struct channel) channels;
    ARRAY(struct place) places;
    /* By channel: the places of open receives that later ones have overtaken. */
    struct ordered_sets overtaken;
    uint64_t overtaken_so_far;
    uint32_t free_channel, free_place;
    uint64_t waiting_sends, waiting_receives;
};

uint64_t channel_key(uint64_t comm_id, int32_t source, int32_t tag, bool partitioned);

/* Sends come in the order in which they were started. */
MUST_CHECK enum match_result matcher_add_send(struct matcher *matcher, uint64_t key,
                                              struct half send, struct half *receive);

/* Receives come in the order in which they completed; each says how many earlier-posted ones it
 * has overtaken. */
MUST_CHECK enum match_result matcher_add_receive(struct matcher *matcher, uint64_t key,
                                                 uint64_t overtaken, struct half receive,
                                                 struct half *send);

/* Forgets the channels on which a receive from before `time_ns` still lacks its send, because the
 * sender has stopped recording. Returns how many halves that gives up. */
uint64_t matcher_forget_silent_channels(struct matcher *matcher, int64_t time_ns);

void matcher_free(struct matcher *matcher);

#endif
