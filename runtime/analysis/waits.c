#include "analysis/waits.h"

#include "trace/team/parallel.h"

#include <string.h>

struct matching {
    struct timelines *timelines;
    uint32_t *hints;           /* by lane: where its last send was found */
    wait_list *late_receivers; /* by lane */
};

/* Finds the call that was under way on one of the rank's threads. */
static bool find_send(struct matching *matching, int32_t sender, int64_t sent_ns, uint32_t *lane,
                      uint32_t *segment)
{
    const struct timelines *timelines = matching->timelines;
    ptrdiff_t index = run_index_of(timelines->run, sender);
    const struct rank_timeline *rank = index >= 0 ? &timelines->ranks[index] : NULL;
    int64_t latest_ns = INT64_MIN;

    for (size_t i = 0; rank && i < rank->lanes.count; i++) {
        const struct lane *candidate = &rank->lanes.items[i];
        uint32_t *hint = &matching->hints[rank->first_lane + i];

        *hint = lane_segment_at(candidate, sent_ns, *hint);
        if (lane_kind_of(timelines, candidate, *hint) &&
            candidate->starts.items[*hint] > latest_ns) {
            latest_ns = candidate->starts.items[*hint];
            *lane = (uint32_t)(rank->first_lane + i);
            *segment = *hint;
        }
    }
    return latest_ns != INT64_MIN;
}

/* A send that had returned by the time of the posting, as an eager one has, did not wait. */
static bool note_late_receiver(struct matching *matching, uint32_t sender, uint32_t send,
                               uint32_t receiver, uint32_t posted)
{
    const struct timelines *timelines = matching->timelines;
    const struct lane *lane = timelines->lanes.items[sender];
    int64_t posted_ns = timelines->lanes.items[receiver]->starts.items[posted];
    uint32_t segment = send;

    if (posted_ns <= lane->starts.items[send] || sender == receiver)
        return true;
    if (posted_ns >= lane->starts.items[send + 1]) {
        if (lane_kind_of(timelines, lane, send) == CALL_BLOCKING_MESSAGE)
            return true;
        segment = lane_segment_at(lane, posted_ns, send);
        if (!can_await_requests(lane_kind_of(timelines, lane, segment)))
            return true;
    } else if (lane_kind_of(timelines, lane, send) != CALL_BLOCKING_MESSAGE) {
        return true;
    }
    return ARRAY_PUSH(matching->late_receivers[sender],
                      (struct wait){.segment = segment % SEGMENT_LIMIT,
                                    .state = WAIT_LATE_RECEIVER,
                                    .cause_lane = receiver,
                                    .cause_segment = posted});
}

static bool resolve_receives(struct matching *matching, uint32_t receiver)
{
    struct lane *lane = matching->timelines->lanes.items[receiver];

    for (struct wait *wait = lane->waits.items; wait < lane->waits.items + lane->waits.count;
         wait++) {
        uint32_t sender = 0, send = 0;

        if (wait->state != UNRESOLVED_RECEIVE)
            continue;
        uint32_t posted = wait->receive.posted_segment;
        bool is_found =
            find_send(matching, wait->receive.sender, wait->receive.sent_ns, &sender, &send);
        *wait = (struct wait){.segment = wait->segment,
                              .state = is_found ? WAIT_LATE_SENDER : NO_WAIT,
                              .cause_lane = sender,
                              .cause_segment = send};
        if (is_found && posted != NO_SEGMENT &&
            !note_late_receiver(matching, sender, send, receiver, posted))
            return false;
    }
    return true;
}

static int compare_segments(const void *a, const void *b)
{
    return COMPARE(((const struct wait *)a)->segment, ((const struct wait *)b)->segment);
}

static void put_in_order(wait_list *waits)
{
    for (size_t i = 1; i < waits->count; i++) {
        if (waits->items[i - 1].segment > waits->items[i].segment) {
            qsort(waits->items, waits->count, sizeof *waits->items, compare_segments);
            return;
        }
    }
}

/* A call waits for the latest of its partners. Late receivers count only where nothing else does.
 */
static bool outweighs(const struct timelines *timelines, const struct lane *lane,
                      const struct wait *wait, const struct wait *other)
{
    bool is_receiver = wait->state == WAIT_LATE_RECEIVER;

    if (is_receiver != (other->state == WAIT_LATE_RECEIVER))
        return !is_receiver;
    int order = COMPARE(wait_end_ns(timelines, lane, wait), wait_end_ns(timelines, lane, other));
    return order > 0 || (order == 0 && wait->cause_lane < other->cause_lane);
}

static void drop_those_of_no_length(const struct timelines *timelines, struct lane *lane)
{
    size_t kept = 0;

    for (const struct wait *wait = lane->waits.items; wait < lane->waits.items + lane->waits.count;
         wait++)
        if (wait->state != NO_WAIT &&
            (wait->comm || wait_end_ns(timelines, lane, wait) > lane->starts.items[wait->segment]))
            lane->waits.items[kept++] = *wait;
    lane->waits.count = kept;
}

static void keep_one_for_each_segment(const struct timelines *timelines, struct lane *lane)
{
    struct wait *waits = lane->waits.items;
    size_t kept = 0;

    for (size_t i = 0; i < lane->waits.count; i++) {
        if (!kept || waits[kept - 1].segment != waits[i].segment)
            waits[kept++] = waits[i];
        else if (outweighs(timelines, lane, &waits[i], &waits[kept - 1]))
            waits[kept - 1] = waits[i];
    }
    lane->waits.count = kept;
}

static bool settle(void *context, size_t index, size_t worker)
{
    const struct matching *matching = context;
    const struct timelines *timelines = matching->timelines;
    struct lane *lane = timelines->lanes.items[index];
    wait_list *more = &matching->late_receivers[index];

    (void)worker;
    drop_those_of_no_length(timelines, lane);
    put_in_order(&lane->waits);
    put_in_order(more);
    if (!ARRAY_RESERVE(lane->waits, lane->waits.count + more->count))
        return false;
    struct wait *waits = lane->waits.items;
    for (size_t own = lane->waits.count, left = more->count; left;) {
        size_t place = own + left - 1;

        waits[place] = own && waits[own - 1].segment > more->items[left - 1].segment
                           ? waits[--own]
                           : more->items[--left];
    }
    lane->waits.count += more->count;
    ARRAY_FREE(*more);
    keep_one_for_each_segment(timelines, lane);
    return true;
}

bool waits_find(struct timelines *timelines)
{
    size_t count = timelines->lanes.count;
    struct matching matching = {timelines, calloc(count + 1, sizeof(uint32_t)),
                                calloc(count + 1, sizeof(wait_list))};
    bool found = matching.hints && matching.late_receivers && collective_waits_find(timelines);

    for (uint32_t i = 0; found && i < count; i++)
        found = resolve_receives(&matching, i);
    found = found && for_each_in_parallel(count, settle, &matching);
    for (size_t i = 0; matching.late_receivers && i < count; i++)
        ARRAY_FREE(matching.late_receivers[i]);
    free(matching.hints);
    free(matching.late_receivers);
    return found;
}
