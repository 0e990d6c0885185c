/* The last arrival at each of many collectives. */
#ifndef RANKWEAVE_ANALYSIS_WAITS_LAST_ARRIVALS_H
#define RANKWEAVE_ANALYSIS_WAITS_LAST_ARRIVALS_H

#include "analysis/timelines/dependency.h"
#include "base/array.h"
#include "base/compiler.h"
#include "base/hash.h"
#include "base/map.h"

enum {
    /* Consecutive collectives share one entry of the map, which would otherwise outweigh them. */
    COLLECTIVES_PER_BLOCK = 16
};

/* A moment on a timeline. */
struct point {
    packed_ns time_ns;
    uint32_t timeline;
};

#define NO_POINT ((struct point){INT64_MIN, NO_TIMELINE})

struct collective_key {
    uint64_t hash;  /* of a block of collectives, or of one scan */
    uint32_t index; /* in the block, or the position in the scan */
    bool is_scan;
};

static inline struct collective_key collective_key_of(uint64_t series_id, const struct part *part)
{
    uint64_t hash = hash_add(0, series_id); /* since ids may be consecutive, as ordinals are */

    if (part->is_scan)
        return (struct collective_key){hash_add(hash, part->ordinal), part->position, true};
    return (struct collective_key){hash_add(hash, part->ordinal / COLLECTIVES_PER_BLOCK),
                                   part->ordinal % COLLECTIVES_PER_BLOCK, false};
}

struct last_arrival {
    struct point point;         /* NO_POINT if nobody arrived */
    uint32_t count : 31;        /* of all that did, unless it is a scan */
    uint32_t needs_signals : 1; /* some part may be waiting for another call than that one */
};

/* What a part tells its collective's home. */
struct announcement {
    struct collective_key key;
    struct point point; /* the start of its call */
    bool is_awaited;
    bool is_long; /* and may end first, so it may be waiting for anyone who arrives later */
};

struct collective_record {
    struct last_arrival last;
    packed_ns first_long_ns, last_call_ns;
};

struct scan_arrival {
    struct collective_key key;
    struct point point, runner_up; /* in the end, of all up to its position */
};

/* A zeroed one is empty. */
struct last_arrivals {
    struct map block_ends; /* by hash: where the block ends in `records` */
    ARRAY(struct collective_record) records;
    ARRAY(struct scan_arrival) scans;
};

/* The order of adding does not matter. False when memory runs out. */
MUST_CHECK bool last_arrivals_add(struct last_arrivals *arrivals,
                                  const struct announcement *announcement);
/* Comes after all adding, and before any finding. */
void last_arrivals_close(struct last_arrivals *arrivals);
struct last_arrival last_arrivals_find(const struct last_arrivals *arrivals,
                                       struct collective_key key);
/* NULL if nobody up to the key's position arrived. */
const struct scan_arrival *last_arrivals_find_scan(const struct last_arrivals *arrivals,
                                                   struct collective_key key);
void last_arrivals_free(struct last_arrivals *arrivals);

#endif
