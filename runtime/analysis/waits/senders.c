#include "analysis/waits/senders.h"

enum {
    SEGMENTS_SEARCHED = 256
};

static bool is_sent_before(const void *requests, size_t index, int64_t time_ns)
{
    return ((const struct sent_request *)requests)[index].sent_ns < time_ns;
}

static uint32_t segment_that_completes(const struct timeline *timeline, int64_t sent_ns)
{
    const struct sent_request *requests = timeline->sent_requests.items;
    size_t at = lower_bound(requests, 0, timeline->sent_requests.count, sent_ns, is_sent_before);

    return at < timeline->sent_requests.count && requests[at].sent_ns == sent_ns
               ? requests[at].completed_segment
               : NO_SEGMENT;
}

/* A send that was complete before the receive was posted, as an eager one is, did not wait. */
static void add_late_receiver(const struct timelines *timelines, struct timeline *timeline,
                              uint32_t send, int64_t sent_ns, struct point posting)
{
    uint32_t segment = send;

    if (posting.timeline == NO_TIMELINE || posting.timeline == timeline->id ||
        posting.time_ns <= timeline->starts.items[send])
        return;
    if (timelines_kind_of(timelines, timeline, send) != REGION_BLOCKING_MESSAGE)
        segment = segment_that_awaits(timelines, timeline, send,
                                      segment_that_completes(timeline, sent_ns), posting.time_ns);
    if (segment != NO_SEGMENT && posting.time_ns < timeline->starts.items[segment + 1])
        mail_check(
            timelines->mail,
            ARRAY_PUSH(timeline->overflow, (struct dependency){.segment = segment & SEGMENT_MASK,
                                                               .state = WAIT_LATE_RECEIVER,
                                                               .can_wait = true,
                                                               .arrival_ns = posting.time_ns,
                                                               .cause = posting.timeline}));
}

/* The sender arrives with the call that was under way on one of its threads. */
struct point senders_find(const struct timelines *timelines, int32_t rank_number, int64_t sent_ns,
                          struct point posting)
{
    const struct rank_timelines *rank =
        &timelines->ranks[timelines_index_of_rank(timelines, rank_number)];
    struct point arrival = NO_POINT;
    struct timeline *sender = NULL;
    uint32_t send = 0;

    if (sent_ns == SENT_AFTER_PIECE && rank->all.count)
        arrival = (struct point){timelines->end_ns, rank->all.items->id};
    for (size_t i = 0; sent_ns != SENT_AFTER_PIECE && i < rank->all.count; i++) {
        struct timeline *timeline = &rank->all.items[i];
        uint32_t segment = timeline_segment_at(timeline, sent_ns);

        if (timelines_kind_of(timelines, timeline, segment) != REGION_WORK &&
            timeline->starts.items[segment] > arrival.time_ns) {
            arrival = (struct point){timeline->starts.items[segment], timeline->id};
            sender = timeline;
            send = segment;
        }
    }
    if (sender)
        add_late_receiver(timelines, sender, send, sent_ns, posting);
    return arrival;
}

/* The partner may have called MPI meanwhile by chance. But it hardly is chance if the partner had
 * been at work for most of the time, and the call ended soon afterwards. */
struct point senders_find_progress(const struct timelines *timelines, struct timeline *partner,
                                   int64_t from_ns, int64_t to_ns)
{
    uint32_t entry = timeline_segment_at(partner, to_ns - 1);
    int64_t worked_ns = 0;

    /* Goes back to the call that ends the partner's longest spell of work. */
    for (uint32_t segment = entry, after = NO_SEGMENT, left = SEGMENTS_SEARCHED;
         left-- && partner->starts.items[segment + 1] > from_ns; segment--) {
        if (!region_is_own_doing(timelines_kind_of(timelines, partner, segment))) {
            after = segment;
        } else if (after != NO_SEGMENT) {
            int64_t spell_ns =
                partner->starts.items[after] - MAX(partner->starts.items[segment], from_ns);

            entry = spell_ns > worked_ns ? after : entry;
            worked_ns = MAX(worked_ns, spell_ns);
        }
        if (!segment)
            break;
    }
    int64_t entry_ns = partner->starts.items[entry];

    return 2 * worked_ns > entry_ns - from_ns && worked_ns > 2 * (to_ns - entry_ns)
               ? (struct point){entry_ns, partner->id}
               : NO_POINT;
}
