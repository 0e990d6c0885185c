#include "analysis/delays.h"

#include "base/binary_search.h"

#include <math.h>

enum {
    /* How many of its waits we look back through for the last meeting of two lanes. */
    LOOK_BACK_LIMIT = 64,
    /* A waiter that spent a fiftieth of the late rank's time in a region did the same work. */
    SAME_WORK_RATIO = 50
};

struct region_times {
    int64_t late_ns, waiter_ns;
};

struct cost {
    uint32_t rank_index, region;
    double direct_ns, knock_on_ns;
};

struct next_wait {
    int64_t end_ns;
    uint32_t lane, index;
};

struct tracing {
    struct timelines *timelines;
    uint32_t *hints;               /* by lane: where in its waits we last looked */
    uint32_t *queued;              /* by lane, in the second round: the wait that stands for it */
    ARRAY(struct next_wait) queue; /* a heap, with the latest first */
    struct region_times *times;    /* by region, for the wait at hand */
    uint32_t *touched;
    size_t touched_count;
    struct map cost_places;
    ARRAY(struct cost) costs;
    double by_transfer_ns, by_same_work_ns;
};

/* One of the two lanes, over the stretch before a segment. */
struct side {
    uint32_t index;
    struct lane *lane;
    uint32_t segment;
    size_t waits; /* those before the segment */
};

static int64_t last_meeting_ns(const struct timelines *timelines, const struct side *side,
                               uint32_t other, uint32_t comm, int64_t not_before_ns)
{
    for (size_t i = side->waits, looked = 1; i--; looked++) {
        const struct wait *wait = &side->lane->waits.items[i];

        if (side->lane->starts.items[wait->segment + 1] <= not_before_ns)
            break;
        if (wait->cause_lane == other || looked == LOOK_BACK_LIMIT ||
            (wait->comm && (wait->comm == comm || timelines->comm_has_all_ranks.items[wait->comm])))
            return MAX(wait_end_ns(timelines, side->lane, wait), not_before_ns);
    }
    return not_before_ns;
}

/* Adds up the side's work by region, and returns how long it waited. */
ALWAYS_INLINE int64_t add_up_work(struct tracing *tracing, const struct side *side, int64_t from_ns,
                                  bool is_late)
{
    const struct lane *lane = side->lane;
    const int64_t *starts = lane->starts.items;
    size_t waits = side->waits;
    int64_t waited_ns = 0;

    for (uint32_t segment = side->segment; segment-- && starts[segment + 1] > from_ns;) {
        int64_t begin_ns = MAX(starts[segment], from_ns), working_ns = begin_ns;
        struct region_times *times = &tracing->times[lane->regions.items[segment]];

        if (waits && lane->waits.items[waits - 1].segment == segment) {
            int64_t end_ns = wait_end_ns(tracing->timelines, lane, &lane->waits.items[--waits]);
            working_ns = MAX(end_ns, from_ns);
        }
        waited_ns += working_ns - begin_ns;
        int64_t work_ns = starts[segment + 1] - working_ns;
        if (is_late && work_ns && !times->late_ns)
            tracing->touched[tracing->touched_count++] = lane->regions.items[segment];
        if (is_late)
            times->late_ns += work_ns;
        else if (times->late_ns)
            times->waiter_ns += work_ns;
    }
    return waited_ns;
}

static bool charge(struct tracing *tracing, struct cost cost)
{
    uint64_t *place =
        map_insert(&tracing->cost_places, (uint64_t)cost.rank_index << 32 | cost.region);
    const struct region_times *times = &tracing->times[cost.region];

    if (!place ||
        (!*place && !ARRAY_PUSH(tracing->costs, (struct cost){cost.rank_index, cost.region, 0, 0})))
        return false;
    *place = *place ? *place : tracing->costs.count;
    tracing->costs.items[*place - 1].direct_ns += cost.direct_ns;
    tracing->costs.items[*place - 1].knock_on_ns += cost.knock_on_ns;
    if (tracing->timelines->regions.all.items[cost.region].kind)
        tracing->by_transfer_ns += cost.direct_ns + cost.knock_on_ns;
    else if (times->waiter_ns > times->late_ns / SAME_WORK_RATIO)
        tracing->by_same_work_ns += cost.direct_ns + cost.knock_on_ns;
    return true;
}

static bool enqueue(struct tracing *tracing, struct next_wait wait)
{
    size_t at = tracing->queue.count;

    if (!ARRAY_PUSH(tracing->queue, wait))
        return false;
    struct next_wait *heap = tracing->queue.items;
    for (; at && heap[(at - 1) / 2].end_ns < wait.end_ns; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = wait;
    return true;
}

static struct next_wait dequeue(struct tracing *tracing)
{
    struct next_wait *heap = tracing->queue.items, top = *heap, last = heap[--tracing->queue.count];
    size_t at = 0;

    for (size_t child; (child = 2 * at + 1) < tracing->queue.count; at = child) {
        child += child + 1 < tracing->queue.count && heap[child + 1].end_ns > heap[child].end_ns;
        if (heap[child].end_ns <= last.end_ns)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return top;
}

/* Only to waits that end before the one at hand, since clock error can make waits form a circle. */
static bool pass_upstream(struct tracing *tracing, const struct side *late, int64_t from_ns,
                          int64_t before_ns, double share)
{
    const int64_t *starts = late->lane->starts.items;

    for (uint32_t i = (uint32_t)late->waits; i--;) {
        struct wait *wait = &late->lane->waits.items[i];
        int64_t end_ns = wait_end_ns(tracing->timelines, late->lane, wait);
        int64_t length_ns = end_ns - MAX(starts[wait->segment], from_ns);

        if (end_ns <= from_ns)
            break;
        if (!length_ns || end_ns >= before_ns)
            continue;
        if (tracing->queued && wait->inherited_ns == 0 &&
            !enqueue(tracing, (struct next_wait){end_ns, late->index, i}))
            return false;
        wait->inherited_ns += (float)(share * (double)length_ns);
    }
    return true;
}

static bool waits_before(const void *waits, size_t index, int64_t segment)
{
    return ((const struct wait *)waits)[index].segment < segment;
}

static struct side side_before(struct tracing *tracing, uint32_t index, uint32_t segment)
{
    struct lane *lane = tracing->timelines->lanes.items[index];
    size_t earlier =
        gallop(lane->waits.items, lane->waits.count, tracing->hints[index], segment, waits_before);

    tracing->hints[index] = (uint32_t)earlier;
    return (struct side){index, lane, segment, earlier};
}

/* Charges `length_ns` of the wait itself, and all that it has inherited since it was last traced.
 */
static bool trace(struct tracing *tracing, struct next_wait next, int64_t length_ns)
{
    const struct timelines *timelines = tracing->timelines;
    struct lane *lane = timelines->lanes.items[next.lane];
    struct wait *wait = &lane->waits.items[next.index];
    double inherited_ns = wait->inherited_ns;

    if (!length_ns && inherited_ns == 0)
        return true;
    wait->inherited_ns = 0;
    struct side waiter = {next.lane, lane, wait->segment, next.index};
    struct side late = side_before(tracing, wait->cause_lane, wait->cause_segment);
    int64_t from_ns =
        last_meeting_ns(timelines, &waiter, late.index, wait->comm, timelines->start_ns);
    from_ns = last_meeting_ns(timelines, &late, waiter.index, wait->comm, from_ns);
    int64_t late_waited_ns = add_up_work(tracing, &late, from_ns, true), delay_ns = late_waited_ns;
    add_up_work(tracing, &waiter, from_ns, false);
    for (size_t i = 0; i < tracing->touched_count; i++) {
        const struct region_times *times = &tracing->times[tracing->touched[i]];
        delay_ns += MAX(times->late_ns - times->waiter_ns, 0);
    }
    double direct = MIN((double)length_ns / (double)MAX(delay_ns, 1), 1);
    double knock_on = inherited_ns / (double)MAX(delay_ns, 1);
    bool charged = true;
    while (tracing->touched_count) {
        uint32_t region = tracing->touched[--tracing->touched_count];
        double excess_ns =
            (double)(tracing->times[region].late_ns - tracing->times[region].waiter_ns);

        if (excess_ns > 0)
            charged &= charge(tracing, (struct cost){(uint32_t)late.lane->rank_index, region,
                                                     direct * excess_ns, knock_on * excess_ns});
        tracing->times[region] = (struct region_times){0};
    }
    return charged && (!late_waited_ns ||
                       pass_upstream(tracing, &late, from_ns, next.end_ns, direct + knock_on));
}

/* Lane by lane, which suits the cache. It leaves what is passed to waits that have had their turn.
 */
static bool trace_each_wait(struct tracing *tracing)
{
    const struct timelines *timelines = tracing->timelines;

    for (uint32_t index = 0; index < timelines->lanes.count; index++) {
        const struct lane *lane = timelines->lanes.items[index];
        bool counts = lane_speaks_for_its_rank(timelines, lane);

        for (uint32_t i = (uint32_t)lane->waits.count; i--;) {
            int64_t end_ns = wait_end_ns(timelines, lane, &lane->waits.items[i]);
            int64_t length_ns = end_ns - lane->starts.items[lane->waits.items[i].segment];

            if (!trace(tracing, (struct next_wait){end_ns, index, i},
                       counts && wait_is_proven(timelines, length_ns) ? length_ns : 0))
                return false;
        }
    }
    return true;
}

/* The queue holds only one of the waits that a lane had left from the first round. */
static bool enqueue_next_heir(struct tracing *tracing, uint32_t index)
{
    const struct lane *lane = tracing->timelines->lanes.items[index];

    for (uint32_t *at = &tracing->queued[index]; (*at)--;)
        if (lane->waits.items[*at].inherited_ns != 0)
            return enqueue(tracing, (struct next_wait){wait_end_ns(tracing->timelines, lane,
                                                                   &lane->waits.items[*at]),
                                                       index, *at});
    return true;
}

/* From last to first, so that a wait has inherited all that it will before it is traced. */
static bool trace_what_is_left(struct tracing *tracing)
{
    const struct timelines *timelines = tracing->timelines;
    bool traced = (tracing->queued = calloc(timelines->lanes.count + 1, sizeof(uint32_t)));

    for (uint32_t i = 0; traced && i < timelines->lanes.count; i++) {
        tracing->queued[i] = (uint32_t)timelines->lanes.items[i]->waits.count;
        traced = enqueue_next_heir(tracing, i);
    }
    while (traced && tracing->queue.count) {
        struct next_wait next = dequeue(tracing);

        traced = trace(tracing, next, 0) && (next.index != tracing->queued[next.lane] ||
                                             enqueue_next_heir(tracing, next.lane));
    }
    return traced;
}

bool delays_trace(struct timelines *timelines, struct blame *blame)
{
    size_t region_count = timelines->regions.all.count + 1;
    struct tracing tracing = {.timelines = timelines,
                              .hints = calloc(timelines->lanes.count + 1, sizeof(uint32_t)),
                              .times = calloc(region_count, sizeof(struct region_times)),
                              .touched = calloc(region_count, sizeof(uint32_t))};
    bool traced = tracing.hints && tracing.times && tracing.touched && trace_each_wait(&tracing) &&
                  trace_what_is_left(&tracing);

    for (size_t i = 0; traced && i < tracing.costs.count; i++) {
        const struct cost *cost = &tracing.costs.items[i];

        traced = blame_add_cause(
            blame, cost->rank_index, timelines->regions.all.items[cost->region].name,
            llround(cost->direct_ns + cost->knock_on_ns), llround(cost->knock_on_ns));
    }
    blame->caused_by_transfer_ns = llround(tracing.by_transfer_ns);
    blame->caused_by_same_work_ns = llround(tracing.by_same_work_ns);
    free(tracing.hints);
    free(tracing.queued);
    free(tracing.times);
    free(tracing.touched);
    ARRAY_FREE(tracing.queue);
    ARRAY_FREE(tracing.costs);
    map_free(&tracing.cost_places);
    return traced;
}
