/* One rank's part in an operation, as a profiler saw it: a kernel that communicates, or a slice of
 * gloo's. */
#ifndef RANKWEAVE_ANALYSIS_GPU_PROFILED_PART_H
#define RANKWEAVE_ANALYSIS_GPU_PROFILED_PART_H

#include "analysis/gpu/operations.h"
#include "analysis/timelines/left_out.h"

/* How a part depends on other ranks. */
enum tie {
    TIE_UNMATCHED,
    TIE_FREE,   /* on none */
    TIE_DIRECT, /* on the start of one other part */
    TIE_JOINT   /* on the last start in a collective */
};

struct match {
    int64_t arrival_ns;
    int64_t spread_ns; /* of the starts in a collective, or of the ends of a message */
    int64_t noise_ns;  /* a wait no longer than this proves nothing */
    uint64_t group_id;
    uint32_t group_size;
    int32_t cause; /* the rank that arrived */
    uint8_t tie;
    bool stops_all;         /* it is a collective that blocks every member */
    bool is_hidden_on_last; /* that rank went on working, so only its lateness exposed the transfer
                             */
    bool is_inferred;
};

struct profiled_part {
    struct operation_facts facts;
    int64_t start_ns, end_ns;
    struct period blocked; /* in which the rank did nothing else; may be empty */
    uint32_t site;
    uint32_t place; /* among the rank's, which are in order of series and start */
    uint32_t lane;  /* numbers the streams of a series on one rank, by their first use */
    /* Of the first of those that it follows on its stream without a break. It may have been ready
     * since. */
    int64_t queue_start_ns;
    bool is_followed; /* the next is queued behind it */
    struct match match;
};

/* Takes parts whose lane is their track, and whose end is INT64_MAX if they have none. Drops the
 * latter, and returns how many are left. Sorts them, and sets their places, lanes and queues. */
size_t parts_put_in_order(struct profiled_part *parts, size_t count);

/* Of two durations, which a damaged trace can make as long as it likes. */
static inline int64_t saturated_sum(int64_t a, int64_t b)
{
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

static inline int64_t part_blocked_ns(const struct profiled_part *part)
{
    return part->blocked.to_ns - part->blocked.from_ns;
}

/* Whether it began because the rank's work had got that far. That is so for the last of a queue
 * too, if the rank had nothing left to do. */
static inline bool part_starts_with_rank(const struct profiled_part *part)
{
    return part->queue_start_ns == part->start_ns ||
           (!part->is_followed && part_blocked_ns(part) && part->blocked.from_ns <= part->start_ns);
}

#endif
