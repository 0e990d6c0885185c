/* What the report keeps of a run: for each thread that calls MPI, what it did when, and at which
 * calls it depended on others. That is 24 bytes for a slice and 20 for a dependence. */
#ifndef RANKWEAVE_ANALYSIS_TIMELINES_H
#define RANKWEAVE_ANALYSIS_TIMELINES_H

#include "analysis/regions.h"
#include "analysis/run.h"
#include "analysis/steps.h"
#include "analysis/traffic.h"
#include "base/compiler.h"

enum wait_state {
    WAIT_LATE_SENDER,
    WAIT_LATE_RECEIVER,
    WAIT_AT_BARRIER,
    WAIT_ALL_TO_ALL,
    WAIT_LATE_BROADCAST,
    WAIT_EARLY_REDUCE,
    WAIT_EARLY_SCAN,
    WAIT_NONBLOCKING_COLLECTIVE,
    WAIT_AT_END,
    WAIT_STATE_COUNT,
    /* Until waits_find() has run. */
    UNRESOLVED_RECEIVE = WAIT_STATE_COUNT,
    UNRESOLVED_COLLECTIVE,
    NO_WAIT
};

enum {
    SEGMENT_LIMIT = 1 << 28,
    NO_SEGMENT = SEGMENT_LIMIT - 1
};

struct wait {
    uint32_t segment : 28;
    uint32_t state : 4;
    union {
        /* The segment waited until the cause's began, or until its own end. */
        struct {
            uint32_t cause_lane, cause_segment;
            uint32_t comm;      /* of a collective that synchronises all its members, or 0 */
            float inherited_ns; /* other waiting that this wait has led to */
        };
        struct __attribute__((packed)) {
            int64_t sent_ns;
            int32_t sender;
            uint32_t posted_segment;
        } receive;
        struct {
            uint32_t comm, ordinal;
            int32_t rank_in_comm;
            bool is_root, moves_nothing;
        } collective;
    };
};

_Static_assert(sizeof(struct wait) == 20, "there may be one for every event");

typedef ARRAY(struct wait) wait_list;

/* Segment i lasts from starts[i] to starts[i + 1]. The first starts with the run. The last stands
 * for the wait at its end, and is followed by one more start. */
struct lane {
    ARRAY(int64_t) starts;
    ARRAY(uint32_t) regions;
    wait_list waits; /* by segment */
    size_t rank_index;
};

struct rank_timeline {
    ARRAY(struct lane) lanes; /* the one with the most MPI time first; none without MPI */
    size_t first_lane;        /* of those in the list of all */
    int64_t start_ns, end_ns;
    bool reaches_finalize;
    struct traffic traffic;
    struct steps steps;
};

struct timelines {
    const struct run *run;
    struct regions regions;
    struct rank_timeline *ranks;
    ARRAY(struct lane *) lanes;
    int64_t start_ns, end_ns;
    /* Once a rank has stopped recording, waiting for it cannot be seen, so reading stops there. */
    int64_t until_ns;
    int64_t last_event_ns; /* of any rank, up to then */
    uint32_t last_lane;    /* the one that ends the run */

    /* Communicators are numbered from 1 here. The mutex is that of the regions. */
    struct map comm_numbers;
    ARRAY(bool) comm_has_all_ranks;
};

/* Reads the run. False after a message. */
bool timelines_load(struct timelines *timelines, const struct run *run);
/* The same with other lanes. `read` is called as by for_each_in_parallel(). */
bool timelines_load_by(struct timelines *timelines, const struct run *run,
                       bool (*read)(void *context, size_t index, size_t worker), void *context);
void timelines_free(struct timelines *timelines);

/* How long the run went on after a rank had stopped recording. */
int64_t timelines_unjudged_ns(const struct timelines *timelines);

/* For timelines_load(). False when memory runs out, or a thread has too many segments. */
bool timelines_read_rank(struct timelines *timelines, size_t rank_index);

/* The last segment that starts by then. The search starts at `hint`. */
uint32_t lane_segment_at(const struct lane *lane, int64_t time_ns, uint32_t hint);

static inline enum call_kind lane_kind_of(const struct timelines *timelines,
                                          const struct lane *lane, uint32_t segment)
{
    return timelines->regions.all.items[lane->regions.items[segment]].kind;
}

static inline bool lane_speaks_for_its_rank(const struct timelines *timelines,
                                            const struct lane *lane)
{
    return lane == timelines->ranks[lane->rank_index].lanes.items;
}

/* When a resolved wait ends. */
static inline int64_t wait_end_ns(const struct timelines *timelines, const struct lane *lane,
                                  const struct wait *wait)
{
    int64_t arrival_ns =
        timelines->lanes.items[wait->cause_lane]->starts.items[wait->cause_segment];

    return MAX(MIN(arrival_ns, lane->starts.items[wait->segment + 1]),
               lane->starts.items[wait->segment]);
}

/* A wait no longer than the clock error may be an illusion. */
static inline bool wait_is_proven(const struct timelines *timelines, int64_t length_ns)
{
    return length_ns > MAX(timelines->run->clock_error_ns, 0);
}

#endif
