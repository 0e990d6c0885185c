/* One member's share of the timelines that a front end makes of a run. It never points into another
 * member's: it knows those only by their ids, and asks about them by mail. */
#ifndef RANKWEAVE_ANALYSIS_TIMELINES_TIMELINES_H
#define RANKWEAVE_ANALYSIS_TIMELINES_TIMELINES_H

#include "analysis/timelines/left_out.h"
#include "analysis/timelines/regions.h"
#include "analysis/timelines/run.h"
#include "analysis/timelines/timeline.h"

enum {
    /* The region of a segment outside all spans, until timelines_name_gaps() knows the next call.
     */
    UNNAMED_GAP = NO_SEGMENT,
    /* Every member has these regions. */
    UNMATCHED_REGION = 0,
    FILE_REQUEST_REGION = 1
};

/* Collectives that are numbered in one sequence, such as those of a communicator. */
struct series {
    uint64_t id;
    uint64_t group_id; /* the same for series of the same members */
    int64_t size;      /* how many contribute to a joint collective; 0 if that is not known */
    bool has_all_ranks;
};

struct rank_timelines {
    ARRAY(struct timeline) all; /* the main one first; none if the rank never communicates */
    int64_t start_ns, end_ns;   /* of its work; the start is later if there is none */
    bool reaches_finalize;
};

/* The gap that last came before some call, which is likely to come before it again. */
struct recent_gap {
    const struct site *before;
    uint32_t region; /* 0 for none */
};

/* How the ranks' own starts and ends make those of the run. */
enum extent {
    /* It starts once all are under way, and those that end early wait for the last. */
    EXTENT_OF_A_JOB,
    /* A rank is judged from its own start to its own end, and waits for nobody after that. */
    EXTENT_OF_PROFILES
};

struct timelines {
    struct mail *mail;
    const struct run *run;        /* this member's ranks */
    struct rank_timelines *ranks; /* in the same order */
    int32_t first_rank;           /* of those, if they are consecutive, or else UNKNOWN */
    struct regions regions;
    struct map gaps;             /* regions, from 1, by the two calls around them */
    ARRAY(struct series) series; /* the first stands for none */
    struct map series_numbers;

    /* These two are the same on all members. Once a rank has stopped recording, waiting for it
     * cannot be seen, so front ends read nothing from `until_ns` on. */
    int64_t until_ns;
    int64_t last_event_ns; /* of any rank, up to then */
    bool is_piece;         /* the trace was cut out of a longer one, or has lost its start */
    int64_t piece_end_ns;  /* where it was cut off, or INT64_MAX */

    /* A front end adds the pauses of its ranks. From cropping_apply() on, it is the whole team's.
     */
    struct left_out left_out;

    /* timelines_join() sets the rest, and all but the first two are the same on all members. */
    ARRAY(struct timeline *) own;
    size_t letters_per_delivery; /* more take more memory, and fewer take more time */
    enum extent extent;
    int64_t count;
    int64_t start_ns, end_ns;
    int64_t unjudged_ns;    /* how long the run went on after a rank had stopped recording */
    uint32_t last_timeline; /* the one that ends the run */
    uint32_t busy_at_cut;   /* one that is at work at `piece_end_ns`, or NO_TIMELINE */
    int id_shift;           /* an id is a rank, shifted by this, plus a place among the rank's */
};

/* A front end calls timelines_start(), fills in `ranks`, and calls timelines_join(). All members
 * call these two together, and both are false if any member has failed. */
MUST_CHECK bool timelines_start(struct timelines *timelines, struct mail *mail,
                                const struct run *run);
MUST_CHECK bool timelines_join(struct timelines *timelines, enum extent extent);
void timelines_free(struct timelines *timelines);

/* The next five serve front ends. When memory runs out they record that in the mail. */

/* Returns the series' number, or 0 after a failure. */
uint32_t timelines_add_series(struct timelines *timelines, struct series series);
/* The same for a series whose members are those of a communicator. */
uint32_t timelines_add_series_of(struct timelines *timelines, const struct process *process,
                                 const struct comm *comm, uint64_t id);
/* Returns the gap's region, or UNMATCHED_REGION after a failure. */
uint32_t timelines_region_of_gap(struct timelines *timelines, struct gap gap);
/* Names the gaps from `segment` on by the calls around them, as regions_add_gap() does.
 * `recent` belongs to the call after them, or is zeroed. */
void timelines_name_gaps(struct timelines *timelines, struct timeline *timeline, uint32_t segment,
                         const struct site *before, const struct site *after,
                         struct recent_gap *recent);
/* Ends the timeline where the rank ends, in a region of that name, and takes it over. */
void timelines_keep(struct timelines *timelines, struct rank_timelines *rank,
                    struct timeline *timeline, const char *end_name);

/* Counts a letter, and delivers once there are enough. False if a member has failed. The writer
 * ends with mail_deliver_all(), which also keeps pace with members that have more to write. */
MUST_CHECK static inline bool timelines_pace_mail(const struct timelines *timelines,
                                                  size_t *written, letter_handler *const *handlers,
                                                  void *context)
{
    if (LIKELY(++*written < timelines->letters_per_delivery))
        return true;
    *written = 0;
    return mail_deliver(timelines->mail, handlers, context);
}

static inline int32_t timelines_rank_of(const struct timelines *timelines, uint32_t id)
{
    return (int32_t)(id >> timelines->id_shift);
}

static inline int32_t timelines_holder_of(const struct timelines *timelines, uint32_t id)
{
    return team_member_of(timelines->mail->team, timelines_rank_of(timelines, id));
}

/* These two take a rank, or an id, that this member holds. */
static inline size_t timelines_index_of_rank(const struct timelines *timelines, int32_t rank)
{
    return (size_t)(timelines->first_rank == UNKNOWN ? run_index_of(timelines->run, rank)
                                                     : rank - timelines->first_rank);
}

static inline struct timeline *timelines_find(const struct timelines *timelines, uint32_t id)
{
    return &timelines->ranks[timelines_index_of_rank(timelines, timelines_rank_of(timelines, id))]
                .all.items[id & ((1U << timelines->id_shift) - 1)];
}

static inline enum region_kind timelines_kind_of(const struct timelines *timelines,
                                                 const struct timeline *timeline, uint32_t segment)
{
    return timelines->regions.kinds.items[timeline_region(timeline, segment)];
}

/* The segment in which a request waits for an arrival, or NO_SEGMENT. Where the trace does not name
 * the call that completes it, one that waits for requests at that moment can hardly be far wrong.
 */
static inline uint32_t segment_that_awaits(const struct timelines *timelines,
                                           struct timeline *timeline, uint32_t started,
                                           uint32_t completed, int64_t arrival_ns)
{
    if (completed != NO_SEGMENT)
        return completed < timeline_last_segment(timeline) ? completed : NO_SEGMENT;
    uint32_t segment = timeline_segment_at(timeline, arrival_ns);

    return segment > started && timelines_kind_of(timelines, timeline, segment) == REGION_COMPLETION
               ? segment
               : NO_SEGMENT;
}

static inline bool timelines_is_cut_off(const struct timelines *timelines,
                                        const struct timeline *timeline, uint32_t segment)
{
    /* Slices that are clipped together end a few nanoseconds apart. */
    return timeline->starts.items[segment + 1] >= timelines->piece_end_ns - 1000;
}

/* A wait no longer than the clock error may be an illusion. */
static inline bool wait_is_proven(const struct timelines *timelines, int64_t length_ns)
{
    return length_ns > MAX(timelines->run->clock_error_ns, 0);
}

#endif
