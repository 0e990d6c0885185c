/* A timeline says what one thread, or one rank's GPU, did at each moment, and where that depended
 * on others. It is a row of segments, each of one region. */
#ifndef RANKWEAVE_ANALYSIS_TIMELINES_TIMELINE_H
#define RANKWEAVE_ANALYSIS_TIMELINES_TIMELINE_H

#include "analysis/timelines/dependency.h"
#include "base/array.h"
#include "base/binary_search.h"

typedef ARRAY(struct dependency) dependency_list;

/* What a part that outlasts its segment needs besides. */
struct operation {
    int64_t end_ns;
};

/* A nonblocking send, and the call that completed it. */
struct sent_request {
    packed_ns sent_ns;
    uint32_t completed_segment; /* or NO_SEGMENT */
    int32_t receiver;
};

struct segment_range {
    uint32_t first, last;
};

/* Segments in which the thread was ready to run, but had no CPU for this share of the time. */
struct starvation {
    struct segment_range range;
    float share;
};

/* Time without a CPU that the trace has only as a total, as a share of each segment that has no
 * starvation of its own and is shorter than the limit. */
struct spread_starvation {
    float call_share, work_share;
    int64_t limit_ns; /* 0 if there is none */
    const uint8_t *region_kinds;
};

/* A beat is a call that may mark the same point of the program on all ranks. See stretches.h. */
enum beat_kind {
    BEAT_OF_ALL,     /* a joint collective of all ranks */
    BEAT_OF_SOME,    /* one of a smaller group */
    BEAT_INCOMPLETE, /* one that lacks a member */
    BEAT_ROOTED,     /* a broadcast or a scan of all ranks */
    BEAT_EXCHANGE,   /* with neighbours, in one call */
    BEAT_SEND,       /* the first send after a receive */
    BEAT_KIND_COUNT
};

struct beat {
    uint32_t segment : 28;
    uint32_t kind : 4;
};

/* From this segment on, the timeline is within the spans that these what-ifs name, a bit each. */
struct what_if_border {
    uint32_t segment, what_ifs;
};

/* Segment i lasts from starts[i] to starts[i + 1]. The last one lasts from the end of the rank's
 * work to the end of the run. A zeroed timeline is empty. */
struct timeline {
    ARRAY(int64_t) starts; /* its count is not kept: there is one more than there are regions */
    ARRAY(uint32_t) regions;
    /* timeline_end() moves the regions here if they fit, so from then on use timeline_region(). */
    uint16_t *short_regions;
    /* After waits_find(), the first `wait_count` are the waits: those that cost time, and those
     * that cost none but synchronised. They are in order and do not overlap. The rest are in no
     * order. They cost nothing in this run, but could in one with other times. */
    dependency_list dependencies;
    size_t wait_count;
    uint64_t *waiting_segments; /* a bit for each that a wait reaches into */
    /* Resolving adds its dependencies here, since growing the long list would waste memory. After
     * waits_find(), it holds only some of those that cost nothing. */
    dependency_list overflow;

    /* All three are in order. */
    ARRAY(struct starvation) starvations;
    ARRAY(struct beat) beats;
    ARRAY(struct what_if_border) what_if_borders;

    struct spread_starvation spread_starvation;

    /* Needed only for resolving. */
    ARRAY(struct signal) signals;
    ARRAY(struct segment_range) unmatched; /* calls whose partners the trace does not show */
    ARRAY(struct operation) operations;
    ARRAY(struct sent_request) sent_requests; /* by time */

    uint32_t id;           /* the same on every member; see timelines.h */
    uint32_t place;        /* among its member's own */
    uint32_t segment_hint; /* where the last search ended */
    bool is_main;          /* it gives its rank's figures */
};

/* Serves timeline_add_segment(). */
MUST_CHECK bool timeline_grow(struct timeline *timeline);

/* False when memory runs out, or the timeline is full. */
MUST_CHECK ALWAYS_INLINE bool timeline_add_segment(struct timeline *timeline, int64_t start_ns,
                                                   uint32_t region)
{
    size_t count = timeline->regions.count;

    if (UNLIKELY(count + 2 > timeline->regions.capacity) && !timeline_grow(timeline))
        return false;
    timeline->starts.items[count] =
        count ? MAX(start_ns, timeline->starts.items[count - 1]) : start_ns;
    timeline->regions.items[timeline->regions.count++] = region;
    return true;
}

static inline uint32_t timeline_last_segment(const struct timeline *timeline)
{
    return (uint32_t)timeline->regions.count - 1;
}

/* Adds a part that can wait, and outlasts its segment. False when memory runs out. */
MUST_CHECK bool timeline_add_operation(struct timeline *timeline, struct dependency dependency,
                                       struct operation operation);
/* Cuts off what lies after `end_ns`, and adds the last segment. False as above. */
MUST_CHECK bool timeline_end(struct timeline *timeline, int64_t end_ns, uint32_t region);
void timeline_free(struct timeline *timeline);

static inline uint32_t timeline_region(const struct timeline *timeline, uint32_t segment)
{
    return LIKELY(timeline->short_regions) ? timeline->short_regions[segment]
                                           : timeline->regions.items[segment];
}

static inline void timeline_set_region(struct timeline *timeline, uint32_t segment, uint16_t region)
{
    if (timeline->short_regions)
        timeline->short_regions[segment] = region;
    else
        timeline->regions.items[segment] = region;
}

/* Those who visit thousands of timelines in turn would mostly wait for memory. These ask for what
 * the next visit needs: first the timeline itself, and later the data around some index. */

ALWAYS_INLINE void prefetch_bytes(const void *start, size_t size)
{
    const size_t line = 64;

    for (size_t at = 0; at < size + line - 1; at += line)
        __builtin_prefetch((const char *)start + at);
}

#define PREFETCH_ITEMS(items, first, count) \
    ((items) ? prefetch_bytes((items) + (first), (count) * sizeof *(items)) : (void)0)

ALWAYS_INLINE void timeline_prefetch_segments(const struct timeline *timeline, size_t first,
                                              size_t count)
{
    PREFETCH_ITEMS(timeline->starts.items, first, count);
    PREFETCH_ITEMS(timeline->short_regions, first, count);
    __builtin_prefetch(timeline->waiting_segments + first / 64);
}

/* Counts through the dependencies, and then through the overflow. */
static inline const struct dependency *timeline_dependency(const struct timeline *timeline,
                                                           size_t index)
{
    return index < timeline->dependencies.count
               ? &timeline->dependencies.items[index]
               : &timeline->overflow.items[index - timeline->dependencies.count];
}

static inline int64_t timeline_length_ns(const struct timeline *timeline, uint32_t segment)
{
    return timeline->starts.items[segment + 1] - timeline->starts.items[segment];
}

MUST_CHECK static inline bool timeline_add_beat(struct timeline *timeline, uint32_t segment,
                                                enum beat_kind kind)
{
    return ARRAY_PUSH(timeline->beats, (struct beat){segment & SEGMENT_MASK, kind & 0xf});
}

MUST_CHECK static inline bool timeline_mark_unmatched(struct timeline *timeline, uint32_t segment)
{
    return ARRAY_PUSH(timeline->unmatched, (struct segment_range){segment, segment});
}

static inline bool segment_starts_by(const void *starts, size_t index, int64_t time_ns)
{
    return ((const int64_t *)starts)[index] <= time_ns;
}

/* The last segment that starts by then, or else the first. */
static inline uint32_t timeline_segment_at(struct timeline *timeline, int64_t time_ns)
{
    size_t started = gallop(timeline->starts.items, timeline->regions.count,
                            timeline->segment_hint + 1, time_ns, segment_starts_by);

    return timeline->segment_hint = (uint32_t)(started - (started > 0));
}

/* When a resolved dependency stops holding the timeline up. */
static inline int64_t wait_end_ns(const struct timeline *timeline, const struct dependency *wait)
{
    const int64_t *start = &timeline->starts.items[wait->segment];

    return MAX(wait->outlasts_segment ? wait->arrival_ns : MIN(wait->arrival_ns, start[1]), *start);
}

/* Time in which two operations wait counts for the one that began first. */
static inline int64_t wait_begin_ns(const struct timeline *timeline, const struct dependency *wait)
{
    int64_t start_ns = timeline->starts.items[wait->segment];

    return wait > timeline->dependencies.items && wait[-1].outlasts_segment
               ? MAX(start_ns, wait[-1].arrival_ns)
               : start_ns;
}

/* FOR_EACH_PIECE() cuts a stretch of time at the borders of segments, from its end backwards. */
struct timeline_piece {
    int64_t from_ns, to_ns;
    uint32_t segment, region;
};

#define FOR_EACH_PIECE(piece, timeline, from, to)                             \
    for (struct timeline_piece piece = timeline_piece_at(timeline, from, to); \
         timeline_earlier_piece(timeline, from, &piece);)

/* One of no length, from which to go back. */
ALWAYS_INLINE struct timeline_piece timeline_piece_at(struct timeline *timeline, int64_t from_ns,
                                                      int64_t to_ns)
{
    const int64_t *starts = timeline->starts.items;
    uint32_t segment = timeline->segment_hint;
    bool is_near = starts[segment] <= to_ns && to_ns <= starts[segment + 1];

    if (!is_near && from_ns < to_ns)
        segment = timeline_segment_at(timeline, to_ns);
    return (struct timeline_piece){.from_ns = to_ns, .segment = segment};
}

ALWAYS_INLINE bool timeline_earlier_piece(struct timeline *timeline, int64_t from_ns,
                                          struct timeline_piece *piece)
{
    const int64_t *starts = timeline->starts.items;

    piece->to_ns = piece->from_ns;
    if (piece->to_ns <= from_ns) {
        timeline->segment_hint = piece->segment;
        return false;
    }
    while (piece->segment && starts[piece->segment] >= piece->to_ns)
        piece->segment--;
    piece->from_ns = piece->segment ? MAX(starts[piece->segment], from_ns) : from_ns;
    piece->region = timeline_region(timeline, piece->segment);
    return true;
}

#endif
