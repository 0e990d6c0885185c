#include "analysis/mpi/mpi_collectives.h"

#include "analysis/mpi/mpi_requests.h"
#include "base/hash.h"

/* One call's part in a collective. */
struct collective_call {
    const struct event *event; /* its end or its start, which has the envelope */
    const struct comm *comm;
    struct meaning meaning;
    uint64_t series_id;
    uint32_t ordinal;
    bool is_request;
};

bool mpi_call_is_collective(struct meaning meaning)
{
    return kind_is_collective(meaning.kind) || meaning.traits & CALL_IS_COLLECTIVE_IO ||
           (meaning.kind >= KIND_WINDOW_CREATE && meaning.kind <= KIND_WINDOW_FENCE);
}

/* False if no waiting is known for its kind. */
static bool describe_part(struct dependency *dependency, enum site_kind kind, bool is_root)
{
    switch (kind) {
    case KIND_BARRIER:
    case KIND_CONSTRUCTOR:
    case KIND_ALL_TO_ALL:
        dependency->state = kind == KIND_ALL_TO_ALL ? WAIT_ALL_TO_ALL : WAIT_AT_BARRIER;
        dependency->synchronises = true;
        return true;
    case KIND_WINDOW_CREATE:
    case KIND_WINDOW_FREE:
    case KIND_WINDOW_FENCE:
        dependency->state = WAIT_AT_WINDOW;
        dependency->synchronises = dependency->part.may_end_first = true;
        return true;
    case KIND_ONE_TO_ALL:
        dependency->state = WAIT_LATE_BROADCAST;
        dependency->is_joint = false;
        dependency->is_awaited = is_root;
        dependency->part.may_end_first = dependency->can_wait;
        return true;
    case KIND_ALL_TO_ONE:
        dependency->state = WAIT_EARLY_REDUCE;
        dependency->part.may_end_first |= dependency->can_wait && !is_root;
        dependency->can_wait = dependency->can_wait && is_root;
        return true;
    case KIND_SCAN:
        dependency->state = WAIT_EARLY_SCAN;
        dependency->is_joint = false;
        dependency->part.is_scan = true;
        return true;
    default:
        /* MPI need not make the members of a file meet, and often does not. */
        dependency->state = WAIT_AT_FILE;
        dependency->can_wait = dependency->part.may_end_first = true;
        return kind_is_on_file(kind);
    }
}

/* What the call that completes a request waits for. */
static struct dependency completion_of(struct dependency part)
{
    part.is_awaited = part.synchronises = false;
    part.part.is_request = true;
    part.part.completed_segment = NO_SEGMENT;
    return part;
}

/* With a request, the timeline arrives where that starts, and waits elsewhere. */
static bool add_part(struct mpi_thread *thread, const struct collective_call *call,
                     struct dependency part)
{
    dependency_list *dependencies = &thread->timeline.dependencies;

    if (!call->is_request)
        return ARRAY_PUSH(*dependencies, part);
    bool is_on_file = part.state == WAIT_AT_FILE;
    struct dependency completion = completion_of(part);

    part.can_wait = part.synchronises = false;
    /* The others may have to be in MPI for it to get on, which they are once they complete it too.
     */
    completion.part.may_end_first = !is_on_file && !part.part.is_scan;
    /* A request on a file is complete once the data is out, wherever the other members are. */
    completion.can_wait = completion.can_wait && !is_on_file;
    completion.state = WAIT_NONBLOCKING_COLLECTIVE;
    return ARRAY_PUSH(*dependencies, part) && ARRAY_PUSH(*dependencies, completion) &&
           mpi_requests_tie_parts(thread, dependencies->count - 1, is_on_file);
}

static bool add_beat(struct mpi_thread *thread, const struct series *series,
                     const struct dependency *part)
{
    if (!part->is_joint && !series->has_all_ranks)
        return true;
    return timeline_add_beat(&thread->timeline, part->segment,
                             !part->is_joint         ? BEAT_ROOTED
                             : series->has_all_ranks ? BEAT_OF_ALL
                                                     : BEAT_OF_SOME);
}

/* Each member has a series of its own, in which it is the root, and its neighbours wait for it. */
static uint32_t series_of_source(struct mpi_rank *rank, const struct collective_call *call,
                                 int32_t source)
{
    return timelines_add_series(
        rank->timelines,
        (struct series){.id = hash_add(hash_add(0, call->series_id), (uint64_t)source + 1),
                        .group_id = call->comm->id});
}

static bool add_neighbour_parts(struct mpi_thread *thread, struct mpi_rank *rank,
                                const struct collective_call *call)
{
    const rank_list *sources = &rank->neighbours.items[call->event->comm];
    dependency_list *dependencies = &thread->timeline.dependencies;
    struct dependency part = {.segment = thread->call.segment & SEGMENT_MASK,
                              .form = DEPENDENCY_PART,
                              .series =
                                  series_of_source(rank, call, rank->process->rank) & SERIES_MASK,
                              .state = WAIT_NEIGHBOUR_COLLECTIVE,
                              .is_awaited = true,
                              .part = {.ordinal = call->ordinal}};
    size_t first = dependencies->count + 1;
    bool has_memory = ARRAY_PUSH(*dependencies, part) &&
                      timeline_add_beat(&thread->timeline, part.segment, BEAT_EXCHANGE);

    part.is_awaited = false;
    part.can_wait = true;
    for (size_t i = 0; has_memory && i < sources->count; i++) {
        part.series = series_of_source(rank, call, sources->items[i]) & SERIES_MASK;
        part.part.position = (uint32_t)sources->items[i] & POSITION_MASK;
        has_memory = ARRAY_PUSH(*dependencies, call->is_request ? completion_of(part) : part);
    }
    /* Old traces do not name the neighbours. */
    if (!sources->count)
        return has_memory && timeline_mark_unmatched(&thread->timeline, part.segment);
    return has_memory && (!call->is_request || mpi_requests_tie_parts(thread, first, false));
}

static bool add_call(struct mpi_thread *thread, struct mpi_rank *rank,
                     const struct collective_call *call)
{
    struct dependency part = {
        .segment = thread->call.segment & SEGMENT_MASK,
        .form = DEPENDENCY_PART,
        .is_joint = true,
        .is_awaited = true,
        .can_wait = call->event->bytes != 0 || call->meaning.traits & CALL_SIZES_DIFFER,
        .part = {.ordinal = call->ordinal,
                 .position = (uint32_t)call->comm->own_rank & POSITION_MASK,
                 .may_end_first = (call->meaning.traits & CALL_SIZES_DIFFER) != 0}};

    if (call->meaning.kind == KIND_NEIGHBOUR_COLLECTIVE)
        return ARRAY_EXTEND(rank->neighbours, (size_t)call->event->comm + 1) &&
               add_neighbour_parts(thread, rank, call);
    if (!describe_part(&part, call->meaning.kind, call->event->peer == rank->process->rank))
        return timeline_mark_unmatched(&thread->timeline, part.segment);
    part.series =
        timelines_add_series_of(rank->timelines, rank->process, call->comm, call->series_id) &
        SERIES_MASK;
    return add_beat(thread, &rank->timelines->series.items[part.series], &part) &&
           add_part(thread, call, part);
}

/* A persistent collective names its neighbours only when it is made. */
static bool note_neighbours(struct mpi_thread *thread, struct mpi_rank *rank, uint32_t comm)
{
    if (!ARRAY_EXTEND(rank->neighbours, (size_t)comm + 1))
        return false;
    rank_list known = rank->neighbours.items[comm];

    rank->neighbours.items[comm] = thread->partners;
    thread->partners = known;
    thread->partners.count = 0;
    return true;
}

bool mpi_collectives_take_end(struct mpi_thread *thread, struct mpi_rank *rank,
                              const struct event *end)
{
    const struct comm *comm = process_comm(rank->process, end->comm);
    struct meaning meaning = thread->call.meaning;

    if (!comm || !event_is_numbered_collective(end))
        return timeline_mark_unmatched(&thread->timeline, thread->call.segment);
    if (meaning.kind == KIND_NEIGHBOUR_COLLECTIVE && thread->partners.count &&
        !note_neighbours(thread, rank, end->comm))
        return false;
    if (comm->id == COMM_ID_SELF || meaning.traits & CALL_IS_PERSISTENT)
        return true;
    return add_call(thread, rank,
                    &(struct collective_call){end, comm, meaning, comm->id, (uint32_t)end->ordinal,
                                              meaning.traits & CALL_IS_NONBLOCKING});
}

/* The starts of one persistent request are a series. */
bool mpi_collectives_take_start(struct mpi_thread *thread, struct mpi_rank *rank,
                                const struct event *start)
{
    const struct comm *comm = process_comm(rank->process, start->comm);

    if (!comm || comm->id == COMM_ID_SELF)
        return true;
    return add_call(thread, rank,
                    &(struct collective_call){
                        start, comm, start_meaning(start),
                        hash_add(hash_add(1, comm->id), start->ordinal % PERSISTENT_ROUND),
                        (uint32_t)(start->ordinal / PERSISTENT_ROUND), true});
}
