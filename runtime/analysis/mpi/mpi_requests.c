#include "analysis/mpi/mpi_requests.h"
#include "base/hash.h"

#include <string.h>

enum {
    EXCHANGES_KEPT = 64
};

/* It is the value in a map. */
struct open_request {
    uint32_t segment : 28; /* that started it */
    uint32_t sends : 1, is_collective : 1, is_on_file : 1, lacks_partner : 1;
    uint32_t index; /* of a send among the sent requests, or of a collective's first dependency */
};

_Static_assert(sizeof(struct open_request) == sizeof(uint64_t), "a map holds it");

static bool open_request(struct mpi_thread *thread, uint32_t number, struct open_request request)
{
    uint64_t *value = map_insert(&thread->requests, number);

    request.segment = thread->call.segment & SEGMENT_MASK;
    if (value)
        memcpy(value, &request, sizeof request);
    return value;
}

static bool note_exchange(struct mpi_thread *thread, int32_t rank, int64_t from_ns)
{
    return thread->exchanges.count == EXCHANGES_KEPT ||
           ARRAY_PUSH(thread->exchanges, (struct exchange_partner){rank, from_ns});
}

static bool note_found(struct mpi_thread *thread, size_t dependency)
{
    return thread->call.meaning.kind != KIND_POLL ||
           ARRAY_PUSH(thread->found, (uint32_t)dependency);
}

static bool complete_parts(struct mpi_thread *thread, struct open_request request)
{
    dependency_list *all = &thread->timeline.dependencies;
    bool has_memory = true;

    for (size_t i = request.index;
         has_memory && i < all->count && all->items[i].form == DEPENDENCY_PART &&
         all->items[i].part.is_request;
         i++) {
        struct dependency *part = &all->items[i];

        part->part.completed_segment = thread->call.segment;
        has_memory = note_found(thread, i) &&
                     (part->state != WAIT_NEIGHBOUR_COLLECTIVE ||
                      note_exchange(thread, (int32_t)part->part.position, INT64_MIN));
    }
    return has_memory;
}

/* Sets `started` to the segment that started it, or NO_SEGMENT if this thread was not seen to. */
static bool complete_request(struct mpi_thread *thread, uint32_t number, uint32_t *started)
{
    const uint64_t *value = number ? map_find(&thread->requests, number) : NULL;
    struct timeline *timeline = &thread->timeline;
    struct open_request request;

    if (!value) {
        *started = number && number == thread->shared_request ? thread->shared_request_segment
                                                              : NO_SEGMENT;
        return true;
    }
    memcpy(&request, value, sizeof request);
    map_remove(&thread->requests, number);
    *started = request.segment;
    if (request.sends) {
        struct sent_request *sent = &timeline->sent_requests.items[request.index];

        sent->completed_segment = thread->call.segment;
        if (!note_exchange(thread, sent->receiver, INT64_MIN))
            return false;
    }
    if (request.is_collective && !complete_parts(thread, request))
        return false;
    if (request.is_on_file)
        timeline_set_region(timeline, thread->call.segment, FILE_REQUEST_REGION);
    return !request.lacks_partner || timeline_mark_unmatched(timeline, thread->call.segment);
}

static bool take_send(struct mpi_thread *thread, const struct mpi_rank *rank,
                      const struct event *send)
{
    struct timeline *timeline = &thread->timeline;
    struct open_request request = {.sends = true,
                                   .lacks_partner =
                                       team_member_of(rank->timelines->mail->team, send->peer) < 0,
                                   .index = (uint32_t)timeline->sent_requests.count};

    if (!thread->is_sending && thread->call.meaning.kind != KIND_EXCHANGE &&
        !timeline_add_beat(timeline, thread->call.segment, BEAT_SEND))
        return false;
    thread->is_sending = true;
    thread->call.started = send->request;
    if (!send->request)
        return request.lacks_partner ? timeline_mark_unmatched(timeline, thread->call.segment)
                                     : note_exchange(thread, send->peer, INT64_MIN);
    return ARRAY_PUSH(timeline->sent_requests,
                      (struct sent_request){send->time_ns, NO_SEGMENT, send->peer}) &&
           open_request(thread, send->request, request);
}

static bool take_start(struct mpi_thread *thread, const struct event *start)
{
    enum site_kind kind = thread->call.meaning.kind;

    /* MPI_Isendrecv has opened it already, with its send. */
    if (start->request == thread->call.started)
        return true;
    thread->call.started = start->request;
    if (kind == KIND_START) {
        thread->shared_request = start->request;
        thread->shared_request_segment = thread->call.segment;
    }
    return open_request(thread, start->request,
                        (struct open_request){.is_on_file = kind_is_on_file(kind)});
}

static bool add_message(struct mpi_thread *thread, uint32_t segment, struct message message)
{
    return ARRAY_PUSH(thread->timeline.dependencies,
                      (struct dependency){.segment = segment & SEGMENT_MASK,
                                          .form = DEPENDENCY_MESSAGE,
                                          .message = message});
}

static uint64_t channel_of(const struct event *event)
{
    return hash_add(hash_add(hash_add(0, event->comm), (uint64_t)event->peer),
                    (uint64_t)event->tag);
}

bool mpi_requests_take_probe(struct mpi_thread *thread, const struct event *end)
{
    uint64_t *segment = map_insert(&thread->probes, channel_of(end));

    thread->call.has_found = true;
    if (segment && !*segment)
        *segment = thread->call.segment;
    return segment;
}

/* Returns the segment of the probe that found the message, or 0. */
static uint32_t claim_probe(struct mpi_thread *thread, const struct event *receive)
{
    const uint64_t *found =
        thread->probes.count ? map_find(&thread->probes, channel_of(receive)) : NULL;
    uint32_t segment = found ? (uint32_t)*found : 0;

    if (found)
        map_remove(&thread->probes, channel_of(receive));
    return segment;
}

/* If a probe has found the message, it did the waiting. */
static bool take_receive(struct mpi_thread *thread, const struct event *receive)
{
    struct timeline *timeline = &thread->timeline;
    enum site_kind kind = thread->call.meaning.kind;
    uint32_t call = thread->call.segment, posted = call, probe = claim_probe(thread, receive);

    thread->call.has_found = true;
    thread->is_sending = false;
    if (kind != KIND_RECEIVE && kind != KIND_EXCHANGE &&
        !complete_request(thread, receive->request, &posted))
        return false;
    if (!(receive->flags & EVENT_HAS_ARROW))
        return timeline_mark_unmatched(timeline, call) &&
               (!probe || timeline_mark_unmatched(timeline, probe));
    bool was_found = probe && receive->sent_ns < timeline->starts.items[probe + 1];

    return (was_found || note_found(thread, timeline->dependencies.count)) &&
           note_exchange(thread, receive->peer, receive->sent_ns) &&
           add_message(thread, was_found ? probe : call,
                       (struct message){receive->sent_ns, receive->peer, posted});
}

bool mpi_requests_take(struct mpi_thread *thread, const struct mpi_rank *rank,
                       const struct event *event)
{
    uint32_t started;

    switch (event->kind) {
    case EVENT_SEND:
        return take_send(thread, rank, event);
    case EVENT_RECEIVE:
        return take_receive(thread, event);
    case EVENT_START:
        return take_start(thread, event);
    case EVENT_COMPLETE:
        thread->call.has_found = true;
        return complete_request(thread, event->request, &started);
    default:
        return true;
    }
}

bool mpi_requests_tie_parts(struct mpi_thread *thread, size_t first, bool is_on_file)
{
    return !thread->call.started ||
           open_request(
               thread, thread->call.started,
               (struct open_request){.is_collective = first < thread->timeline.dependencies.count,
                                     .is_on_file = is_on_file,
                                     .index = (uint32_t)first});
}

bool mpi_requests_add_late_sender(struct mpi_thread *thread, int32_t sender)
{
    thread->call.has_found = true;
    return add_message(thread, thread->call.segment,
                       (struct message){SENT_AFTER_PIECE, sender, NO_SEGMENT});
}

bool mpi_requests_await_progress(struct mpi_thread *thread, int32_t partner, int64_t from_ns)
{
    return ARRAY_PUSH(thread->timeline.dependencies,
                      (struct dependency){.segment = thread->call.segment & SEGMENT_MASK,
                                          .form = DEPENDENCY_PROGRESS,
                                          .message = {from_ns, partner, NO_SEGMENT}});
}

bool mpi_requests_await_partners(struct mpi_thread *thread, const struct mpi_rank *rank,
                                 int64_t start_ns, int64_t end_ns)
{
    for (size_t i = 0; i < thread->exchanges.count; i++) {
        struct exchange_partner partner = thread->exchanges.items[i];

        if (partner.rank != rank->process->rank &&
            end_ns - MAX(start_ns, partner.from_ns) >= LONG_CALL_NS &&
            !mpi_requests_await_progress(thread, partner.rank, partner.from_ns))
            return false;
    }
    return true;
}

void mpi_requests_claim_found(struct mpi_thread *thread)
{
    while (thread->found.count) {
        struct dependency *found =
            &thread->timeline.dependencies.items[thread->found.items[--thread->found.count]];

        if (found->form == DEPENDENCY_PART)
            found->part.completed_segment = thread->call.segment;
        else
            found->segment = thread->call.segment & SEGMENT_MASK;
    }
}
