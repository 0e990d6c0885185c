#include "analysis/mpi_dependencies.h"

#include <string.h>

/* It is the value in a map. */
struct open_request {
    uint32_t segment : 28; /* that started it */
    uint32_t sends : 1, is_collective : 1;
    uint32_t index; /* of a send among the sent requests, or of a collective's dependency */
};

_Static_assert(sizeof(struct open_request) == sizeof(uint64_t), "a map holds it");

static bool open_request(struct mpi_thread *thread, uint32_t number, struct open_request request)
{
    uint64_t *value = map_insert(&thread->requests, number);

    request.segment = thread->call & SEGMENT_MASK;
    if (value)
        memcpy(value, &request, sizeof request);
    return value;
}

/* Returns the segment that started it, or NO_SEGMENT if this thread was not seen to. */
static uint32_t complete_request(struct mpi_thread *thread, uint32_t number)
{
    const uint64_t *value = number ? map_find(&thread->requests, number) : NULL;
    struct open_request request;

    if (!value)
        return number && number == thread->shared_request ? thread->shared_request_segment
                                                          : NO_SEGMENT;
    memcpy(&request, value, sizeof request);
    map_remove(&thread->requests, number);
    if (request.sends)
        thread->timeline.sent_requests.items[request.index].completed_segment = thread->call;
    if (request.is_collective)
        thread->timeline.dependencies.items[request.index].part.completed_segment = thread->call;
    return request.segment;
}

void mpi_thread_enter(struct mpi_thread *thread, struct meaning meaning, bool is_run_of_polls)
{
    uint32_t segment = timeline_last_segment(&thread->timeline);

    if (is_run_of_polls)
        thread->looked = segment;
    else if (thread->meaning.kind != KIND_POLL)
        thread->looked = thread->meaning.kind == KIND_PROBE ? thread->call : 0;
    thread->call = segment;
    thread->meaning = meaning;
    thread->meaning.kind = is_run_of_polls ? KIND_POLL : meaning.kind;
    thread->started = 0;
}

static bool take_send(struct mpi_thread *thread, const struct event *send)
{
    struct timeline *timeline = &thread->timeline;
    struct open_request request = {.sends = true, .index = (uint32_t)timeline->sent_requests.count};

    thread->started = send->request;
    return !send->request ||
           (ARRAY_PUSH(timeline->sent_requests, (struct sent_request){send->time_ns, NO_SEGMENT}) &&
            open_request(thread, send->request, request));
}

static bool take_start(struct mpi_thread *thread, const struct event *start)
{
    /* MPI_Isendrecv has opened it already, with its send. */
    if (start->request == thread->started)
        return true;
    thread->started = start->request;
    if (thread->meaning.kind == KIND_START) {
        thread->shared_request = start->request;
        thread->shared_request_segment = thread->call;
    }
    return open_request(thread, start->request, (struct open_request){0});
}

/* If the message was there before the call, the waiting was done by a probe or by polls. */
static bool take_receive(struct mpi_thread *thread, const struct event *receive)
{
    struct timeline *timeline = &thread->timeline;
    bool blocks = thread->meaning.kind == KIND_RECEIVE || thread->meaning.kind == KIND_EXCHANGE;
    bool was_there = receive->sent_ns <= timeline->starts.items[thread->call];
    uint32_t segment = was_there && thread->looked ? thread->looked : thread->call;
    uint32_t posted = blocks ? thread->call : complete_request(thread, receive->request);

    return !(receive->flags & EVENT_HAS_ARROW) ||
           ARRAY_PUSH(timeline->dependencies,
                      (struct dependency){.segment = segment & SEGMENT_MASK,
                                          .form = DEPENDENCY_MESSAGE,
                                          .message = {receive->sent_ns, receive->peer, posted}});
}

bool mpi_thread_take(struct mpi_thread *thread, const struct event *event)
{
    if (event->kind == EVENT_COMPLETE)
        complete_request(thread, event->request);
    return event->kind == EVENT_SEND      ? take_send(thread, event)
           : event->kind == EVENT_RECEIVE ? take_receive(thread, event)
           : event->kind == EVENT_START   ? take_start(thread, event)
                                          : true;
}

/* Who waits for whom in a collective. False if no waiting is known for its kind. */
static bool describe_part(struct dependency *dependency, enum site_kind kind, bool is_root)
{
    switch (kind) {
    case KIND_BARRIER:
    case KIND_CONSTRUCTOR:
    case KIND_ALL_TO_ALL:
        dependency->state = kind == KIND_ALL_TO_ALL ? WAIT_ALL_TO_ALL : WAIT_AT_BARRIER;
        dependency->synchronises = true;
        return true;
    case KIND_ONE_TO_ALL:
        dependency->state = WAIT_LATE_BROADCAST;
        dependency->part.is_awaited = is_root;
        return true;
    case KIND_ALL_TO_ONE:
        dependency->state = WAIT_EARLY_REDUCE;
        dependency->can_wait = dependency->can_wait && is_root;
        return true;
    case KIND_SCAN:
        dependency->state = WAIT_EARLY_SCAN;
        dependency->part.is_scan = true;
        return true;
    default:
        return false;
    }
}

/* The timeline arrives where the request starts, and waits elsewhere: two dependencies. */
static bool add_request(struct mpi_thread *thread, struct dependency start)
{
    dependency_list *dependencies = &thread->timeline.dependencies;
    struct open_request request = {.is_collective = true,
                                   .index = (uint32_t)dependencies->count + 1};

    start.state = WAIT_NONBLOCKING_COLLECTIVE;
    start.synchronises = false;
    struct dependency completion = start;

    start.can_wait = false;
    completion.part.is_awaited = false;
    completion.part.is_request = true;
    completion.part.completed_segment = NO_SEGMENT;
    return ARRAY_PUSH(*dependencies, start) && ARRAY_PUSH(*dependencies, completion) &&
           (!thread->started || open_request(thread, thread->started, request));
}

bool mpi_thread_take_collective(struct mpi_thread *thread, struct timelines *timelines,
                                const struct process *process, const struct event *end)
{
    const struct comm *comm = process_comm(process, end->comm);
    struct meaning meaning = thread->meaning;

    if (!comm || comm->id == COMM_ID_SELF || meaning.traits & CALL_IS_PERSISTENT)
        return true;
    struct dependency dependency = {.segment = thread->call & SEGMENT_MASK,
                                    .form = DEPENDENCY_PART,
                                    .can_wait =
                                        end->bytes != 0 || meaning.traits & CALL_SIZES_DIFFER,
                                    .part = {.ordinal = (uint32_t)end->ordinal,
                                             .position = (uint32_t)comm->own_rank & POSITION_MASK,
                                             .is_awaited = true}};

    if (!describe_part(&dependency, meaning.kind, end->peer == process->rank))
        return true;
    dependency.series = timelines_add_series_of(timelines, process, comm, comm->id) & SERIES_MASK;
    return meaning.traits & CALL_IS_NONBLOCKING
               ? add_request(thread, dependency)
               : ARRAY_PUSH(thread->timeline.dependencies, dependency);
}
