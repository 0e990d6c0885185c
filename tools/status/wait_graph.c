#include "status/wait_graph.h"

#include "base/compiler.h"
#include "base/hash.h"
#include "trace/pipeline/matcher.h"

#include <string.h>

enum {
    /* Ranks are not read at the very same instant, so shorter waits could form false cycles. */
    STUCK_NS = 300000000,
    REMEMBERED_COLLECTIVES = 64
};

static const struct process *process_of(const struct wait_graph *graph, int32_t rank)
{
    return &graph->job->ranks[rank].reader->process;
}

static uint64_t channel_of(const struct process *process, const struct event *event)
{
    bool sends = event->kind == EVENT_SEND || event->kind == EVENT_AWAIT_SEND;

    return hash_add(channel_key(process_comm(process, event->comm)->id,
                                sends ? process->rank : event->peer, event->tag, false),
                    (uint64_t)(sends ? event->peer : process->rank));
}

static uint64_t *insert(struct wait_graph *graph, struct map *map, uint64_t key)
{
    static uint64_t nowhere;
    uint64_t *value = map_insert(map, key);

    graph->out_of_memory |= !value;
    return value ? value : &nowhere;
}

static uint64_t history_key(uint64_t comm_id, uint64_t ordinal)
{
    return hash_add(hash_add(1, comm_id), ordinal);
}

/* For NCCL's collectives, which are enqueued some time before the GPU enters them. */
static uint64_t enqueued_key(uint64_t comm_id)
{
    return hash_add(3, comm_id);
}

/* For the rounds of the persistent collective that was made with this ordinal. */
static uint64_t rounds_key(uint64_t comm_id, uint64_t ordinal)
{
    return hash_add(hash_add(4, comm_id), ordinal % PERSISTENT_ROUND);
}

static uint64_t neighbourhood_key(uint64_t comm_id, uint64_t ordinal)
{
    return hash_add(hash_add(5, comm_id), ordinal % PERSISTENT_ROUND);
}

static uint64_t source_key(uint64_t comm_id, int32_t source)
{
    return hash_add(hash_add(6, comm_id), (uint64_t)source);
}

static void count_up_to(uint64_t *count, uint64_t ordinal)
{
    *count = MAX(*count, ordinal + 1);
}

/* Under a communicator's id, a history has the number of collectives entered. Under history_key()
 * it has the site and root of the last few. */
static void remember_collective(struct wait_graph *graph, int32_t rank, const struct event *end,
                                uint32_t site)
{
    uint64_t id = process_comm(process_of(graph, rank), end->comm)->id;
    struct map *history = &graph->histories[rank];

    if (!map_find(&graph->watched_comms, id))
        return;
    if (!(end->flags & EVENT_IS_MPI_TIME))
        count_up_to(insert(graph, history, enqueued_key(id)), end->ordinal);
    if (end->flags & EVENT_IS_MPI_TIME)
        *insert(graph, history, id) = end->ordinal + 1;
    else if (!(end->flags & EVENT_ESTIMATED))
        count_up_to(insert(graph, history, id), end->ordinal);
    *insert(graph, history, history_key(id, end->ordinal)) =
        (uint64_t)site << 32 | (uint32_t)end->peer;
    map_remove(history, history_key(id, end->ordinal - REMEMBERED_COLLECTIVES));
}

/* A history marks which awaited collectives are among neighbours, and the sources of those. */
static void remember_neighbours(struct wait_graph *graph, int32_t rank, const struct event *end,
                                const rank_list *sources)
{
    uint64_t id = process_comm(process_of(graph, rank), end->comm)->id;

    if (map_find(&graph->watched_collectives, neighbourhood_key(id, end->ordinal)))
        insert(graph, &graph->histories[rank], neighbourhood_key(id, end->ordinal));
    for (size_t i = 0; i < sources->count && map_find(&graph->watched_comms, id); i++)
        insert(graph, &graph->histories[rank], source_key(id, sources->items[i]));
}

/* What a thread's open or last call is. */
struct followed_call {
    uint32_t site;
    rank_list partners;
};

static void remember_end(struct wait_graph *graph, int32_t rank, const struct event *end,
                         const struct followed_call *call)
{
    const struct process *process = process_of(graph, rank);
    const struct comm *comm = process_comm(process, end->comm);
    enum site_kind kind = process_meaning(process, call->site).kind;

    if (event_is_numbered_collective(end))
        remember_collective(graph, rank, end, call->site);
    if (event_is_numbered_collective(end) && kind == KIND_NEIGHBOUR_COLLECTIVE)
        remember_neighbours(graph, rank, end, &call->partners);
    if (comm->kind == COMM_OF_WINDOW && map_find(&graph->watched_comms, comm->id))
        window_waits_take(&graph->windows, rank, kind, end, &call->partners);
}

static void remember(struct wait_graph *graph, int32_t rank, const struct event *event,
                     struct followed_call *call)
{
    const struct process *process = process_of(graph, rank);
    const struct comm *comm = process_comm(process, event->comm);

    if (event->kind == EVENT_BEGIN && process_meaning(process, event->site).library) {
        call->site = event->site;
        call->partners.count = 0;
    } else if (event->kind == EVENT_PARTNER) {
        graph->out_of_memory |= !ARRAY_PUSH(call->partners, event->peer);
    } else if (comm && event->kind == EVENT_END) {
        remember_end(graph, rank, event, call);
    } else if (comm && event->kind == EVENT_START && event->ordinal >= PERSISTENT_ROUND) {
        uint64_t key = rounds_key(comm->id, event->ordinal);

        if (map_find(&graph->watched_comms, comm->id))
            count_up_to(insert(graph, &graph->histories[rank], key), event->ordinal);
    } else if (comm && (event->kind == EVENT_SEND || event->kind == EVENT_RECEIVE)) {
        uint64_t *balance = map_find(&graph->balances, channel_of(process, event));

        if (balance)
            *balance += event->kind == EVENT_SEND ? 1 : UINT64_MAX;
    }
}

static void recall_earlier_collectives(struct wait_graph *graph, int32_t rank)
{
    const struct process *process = process_of(graph, rank);
    const last_collective_list *earlier = process->earlier ? &process->earlier->collectives : NULL;

    for (uint32_t i = 0; earlier && i < earlier->count; i++) {
        const struct comm *comm = process_comm(process, i);

        if (comm && earlier->items[i].site && map_find(&graph->watched_comms, comm->id))
            *insert(graph, &graph->histories[rank], comm->id) = earlier->items[i].ordinal + 1;
    }
}

static void read_history(struct wait_graph *graph, int32_t rank)
{
    struct reader *reader = graph->job->ranks[rank].reader;
    size_t thread_count = reader->process.threads.count;
    struct followed_call *calls = calloc(thread_count + 1, sizeof *calls);
    struct event events[256];

    graph->out_of_memory |= !calls;
    recall_earlier_collectives(graph, rank);
    reader->rewind(reader);
    for (size_t count; calls && (count = reader->read(reader, events, COUNT_OF(events)));)
        for (const struct event *event = events; event < events + count; event++)
            remember(graph, rank, event, &calls[event->thread]);
    for (size_t i = 0; calls && i < thread_count; i++)
        ARRAY_FREE(calls[i].partners);
    free(calls);
}

static void watch(struct wait_graph *graph, int32_t rank)
{
    const struct rank_status *status = &graph->job->ranks[rank];
    const struct process *process = process_of(graph, rank);

    insert(graph, &graph->watched_comms, COMM_ID_WORLD);
    if (comm_of(status))
        insert(graph, &graph->watched_comms, comm_of(status)->id);
    for (size_t i = 0; i < status->awaited.count; i++) {
        const struct event *awaited = &status->awaited.items[i];
        const struct comm *comm = process_comm(process, awaited->comm);

        if (!comm)
            continue;
        insert(graph, &graph->watched_comms, comm->id);
        if (awaited->kind == EVENT_AWAIT_COLLECTIVE)
            insert(graph, &graph->watched_collectives,
                   neighbourhood_key(comm->id, awaited->ordinal));
        else
            insert(graph, &graph->balances, channel_of(process, awaited));
    }
}

static void add_members(struct wait_graph *graph, const struct process *process,
                        uint32_t group_index, rank_list *members)
{
    const struct group *group = process_group(process, group_index);

    for (size_t i = 0; group && i < group->runs.count; i++) {
        const struct rank_run *run = &group->runs.items[i].ranks;
        for (int64_t step = 0; step < run->count; step++) {
            int64_t rank = run->first + step * run->stride;
            if (rank >= 0 && rank < graph->job->world_size)
                graph->out_of_memory |= !ARRAY_PUSH(*members, (int32_t)rank);
        }
    }
}

static void add_edge(struct wait_graph *graph, size_t from, int32_t to)
{
    graph->out_of_memory |= !ARRAY_PUSH(graph->nodes.items[from].targets, to);
}

/* Leads `rank` to the gate with this key. Returns the gate if it is new, else 0. */
static size_t pass_gate(struct wait_graph *graph, int32_t rank, uint64_t key, bool is_collective)
{
    uint64_t *gate = insert(graph, &graph->gates, key);
    bool is_new = !*gate;

    if (is_new && !graph->out_of_memory) {
        *gate = graph->nodes.count;
        graph->out_of_memory |=
            !ARRAY_PUSH(graph->nodes, (struct wait_node){.needs_only_one = !is_collective,
                                                         .is_collective = is_collective});
    }
    if (graph->out_of_memory)
        return 0;
    add_edge(graph, (size_t)rank, (int32_t)*gate);
    graph->nodes.items[rank].is_collective |= is_collective;
    return is_new ? *gate : 0;
}

bool collectives_are_alike(const struct collective_call *a, const struct collective_call *b)
{
    size_t length = MIN(strlen(a->name), strlen(b->name));
    const char *rest = a->name[length] ? a->name + length : b->name + length;

    if (a->file_kind || b->file_kind)
        return a->file_kind == b->file_kind;
    return strncmp(a->name, b->name, length) == 0 && (!*rest || strcmp(rest, "_c") == 0) &&
           a->root == b->root;
}

/* A rank may have left the mismatched call, and be stuck only later. */
static void look_for_mismatch(struct wait_graph *graph, const struct comm *comm,
                              const rank_list *members, uint64_t entered)
{
    for (uint64_t ordinal = entered - MIN(entered, REMEMBERED_COLLECTIVES);
         ordinal < entered && !graph->mismatch_comm; ordinal++) {
        graph->mismatch.count = 0;
        for (size_t i = 0; i < members->count && !graph->out_of_memory; i++) {
            int32_t rank = members->items[i];
            const uint64_t *found =
                map_find(&graph->histories[rank], history_key(comm->id, ordinal));
            if (!found)
                continue;
            const struct site *site = site_of(process_of(graph, rank), (uint32_t)(*found >> 32));
            struct collective_call call = {
                rank, site_name(site), comm->remote_group ? UNKNOWN : (int32_t)*found,
                comm->kind == COMM_OF_FILE ? site_meaning(site).kind : 0};
            graph->out_of_memory |= !ARRAY_PUSH(graph->mismatch, call);
            if (!graph->out_of_memory && !collectives_are_alike(&call, graph->mismatch.items))
                graph->mismatch_comm = comm;
        }
        graph->mismatch_ordinal = ordinal;
    }
    if (!graph->mismatch_comm)
        graph->mismatch.count = 0;
}

/* Whether it is a start of a persistent collective. */
static bool is_round(const struct comm *comm, const struct event *awaited)
{
    return comm->kind == COMM_OF_MPI && awaited->ordinal >= PERSISTENT_ROUND;
}

static bool has_entered(const struct wait_graph *graph, int32_t rank, const struct comm *comm,
                        const struct event *awaited)
{
    /* A rank that has only enqueued the collective waits for others to enqueue it, not to start it.
     */
    uint64_t key = awaited->flags & EVENT_ESTIMATED ? enqueued_key(comm->id)
                   : is_round(comm, awaited)        ? rounds_key(comm->id, awaited->ordinal)
                                                    : comm->id;
    const uint64_t *count = map_find(&graph->histories[rank], key);

    return count && *count > awaited->ordinal;
}

/* Leaves those of the absent members that a neighbourhood collective needs: its sources. If all of
 * them have come, it may still be sending to others, whose own calls tell who they are. */
static void keep_neighbours(const struct wait_graph *graph, int32_t rank, const struct comm *comm,
                            rank_list *absent)
{
    for (int is_sending = 0; is_sending < 2; is_sending++) {
        size_t kept = 0;

        for (size_t i = 0; i < absent->count; i++) {
            int32_t other = absent->items[i];

            if (map_find(&graph->histories[is_sending ? other : rank],
                         source_key(comm->id, is_sending ? rank : other)))
                absent->items[kept++] = other;
        }
        if (kept) {
            absent->count = kept;
            return;
        }
    }
}

static void wait_in_collective(struct wait_graph *graph, int32_t rank, const struct event *awaited)
{
    const struct process *process = process_of(graph, rank);
    const struct comm *comm = process_comm(process, awaited->comm);
    bool has_neighbours =
        map_find(&graph->histories[rank], neighbourhood_key(comm->id, awaited->ordinal));
    uint64_t key =
        hash_add(history_key(comm->id, awaited->ordinal), awaited->flags & EVENT_ESTIMATED);
    size_t gate = pass_gate(graph, rank, hash_add(key, has_neighbours ? (uint64_t)rank : 0), true);
    rank_list members = {0};

    if (!gate)
        return;
    add_members(graph, process, comm->group, &members);
    add_members(graph, process, comm->remote_group, &members);
    for (size_t i = 0; i < members.count; i++)
        if (!has_entered(graph, members.items[i], comm, awaited))
            add_edge(graph, gate, members.items[i]);
    if (has_neighbours)
        keep_neighbours(graph, rank, comm, &graph->nodes.items[gate].targets);
    /* Neighbours have a gate each, but one look at the members will do. */
    if (!(*insert(graph, &graph->watched_collectives, key))++)
        look_for_mismatch(
            graph, comm, &members,
            (is_round(comm, awaited) ? awaited->ordinal % PERSISTENT_ROUND : awaited->ordinal) + 1);
    ARRAY_FREE(members);
}

static void wait_for_any_sender(struct wait_graph *graph, int32_t rank, const struct event *awaited)
{
    const struct process *process = process_of(graph, rank);
    const struct comm *comm = process_comm(process, awaited->comm);
    uint32_t group = comm->remote_group ? comm->remote_group : comm->group;
    uint64_t side = (uint64_t)process_world_rank(process, awaited->comm, 0);
    size_t gate = pass_gate(graph, rank, hash_add(hash_add(2, comm->id), side), false);

    if (gate)
        add_members(graph, process, group, &graph->nodes.items[gate].targets);
}

/* Whether the peer has done its half of an awaited message. A dead rank may have been killed in a
 * call that was about to return. */
static bool has_partner(const struct wait_graph *graph, int32_t rank, const struct event *awaited)
{
    const struct process *process = process_of(graph, rank);
    const struct reader *peer = graph->job->ranks[awaited->peer].reader;
    const uint64_t *balance = map_find(&graph->balances, channel_of(process, awaited));
    bool sends = awaited->kind == EVENT_AWAIT_SEND;
    struct event own = {
        .kind = sends ? EVENT_SEND : EVENT_RECEIVE, .peer = awaited->peer, .tag = awaited->tag};
    struct event other = {
        .kind = sends ? EVENT_RECEIVE : EVENT_SEND, .peer = rank, .tag = awaited->tag};
    uint64_t id = process_comm(process, awaited->comm)->id, own_count, other_count = 0;

    if (!earlier_messages(process, id, &own, &own_count) ||
        (peer && !earlier_messages(&peer->process, id, &other, &other_count)))
        return false;
    int64_t in_flight = (int64_t)((balance ? *balance : 0) +
                                  (sends ? own_count - other_count : other_count - own_count));
    if (awaited->kind == EVENT_AWAIT_SEND)
        return in_flight == 0;
    /* A living rank with nothing else to wait for must be waiting for its sender to finish. */
    return in_flight > 0 && (graph->job->ranks[rank].state == RANK_DEAD ||
                             graph->job->ranks[rank].awaited.count > 1);
}

static void wait_on_window(struct wait_graph *graph, int32_t rank, uint32_t window,
                           enum site_kind kind, int32_t target)
{
    struct window_wait wait = {rank, process_comm(process_of(graph, rank), window)->id, kind,
                               target};
    struct wait_node *node = &graph->nodes.items[rank];

    node->wants_lock |= window_waits_find(&graph->windows, &wait, &node->targets);
}

static void wait_for_request(struct wait_graph *graph, int32_t rank, const struct event *awaited)
{
    const struct comm *comm = process_comm(process_of(graph, rank), awaited->comm);

    if (awaited->kind == EVENT_AWAIT_COLLECTIVE) {
        wait_in_collective(graph, rank, awaited);
    } else if (comm->kind == COMM_OF_WINDOW) {
        wait_on_window(graph, rank, awaited->comm,
                       awaited->kind == EVENT_AWAIT_SEND ? KIND_WINDOW_FLUSH : KIND_WINDOW_WAIT,
                       awaited->peer);
    } else if (awaited->peer == UNKNOWN) {
        wait_for_any_sender(graph, rank, awaited);
    } else if (awaited->peer < graph->job->world_size && !has_partner(graph, rank, awaited)) {
        add_edge(graph, (size_t)rank, awaited->peer);
    }
}

static void wait_for_requests(struct wait_graph *graph, int32_t rank, bool for_sends)
{
    const struct rank_status *status = &graph->job->ranks[rank];

    for (size_t i = 0; i < status->awaited.count && !graph->out_of_memory; i++) {
        const struct event *awaited = &status->awaited.items[i];
        if (!process_comm(process_of(graph, rank), awaited->comm) ||
            (awaited->kind == EVENT_AWAIT_SEND) != for_sends)
            continue;
        graph->nodes.items[rank].is_guess |= (awaited->flags & EVENT_UNCERTAIN) != 0;
        wait_for_request(graph, rank, awaited);
    }
}

/* MPI_Init waits for ranks that have not started, and MPI_Finalize for all that are not in it. */
static void wait_for_the_world(struct wait_graph *graph, int32_t rank, bool is_finalizing)
{
    size_t gate = pass_gate(graph, rank, is_finalizing, true);

    for (int32_t other = 0; gate && other < graph->job->world_size; other++) {
        const struct rank_status *status = &graph->job->ranks[other];
        bool has_started = status->reader && (status->call || status->reader->process.comms.count);
        if (is_finalizing ? status->state != RANK_FINISHED && status->meaning.kind != KIND_FINALIZE
                          : !has_started)
            add_edge(graph, gate, other);
    }
}

static void add_waits(struct wait_graph *graph, int32_t rank)
{
    const struct rank_status *status = &graph->job->ranks[rank];

    if (status->meaning.kind == KIND_INIT || status->meaning.kind == KIND_FINALIZE) {
        wait_for_the_world(graph, rank, status->meaning.kind == KIND_FINALIZE);
        return;
    }
    if (!status->awaited.count && comm_of(status) && comm_of(status)->kind == COMM_OF_WINDOW) {
        wait_on_window(graph, rank, status->comm, status->meaning.kind, status->peer);
        return;
    }
    graph->nodes.items[rank].needs_only_one =
        status->is_polling || status->meaning.traits & CALL_TAKES_ANY;
    /* Small sends are long complete without our seeing it, so they count only if all else is. */
    wait_for_requests(graph, rank, false);
    if (!graph->nodes.items[rank].targets.count)
        wait_for_requests(graph, rank, true);
}

/* A program may look for anybody's message now and then while it works, and expect none. */
static bool only_looks_out(const struct rank_status *status)
{
    for (size_t i = 0; i < status->awaited.count; i++) {
        const struct event *awaited = &status->awaited.items[i];
        const struct comm *comm = process_comm(&status->reader->process, awaited->comm);

        if (awaited->kind != EVENT_AWAIT_RECEIVE || awaited->peer != UNKNOWN ||
            (comm && comm->kind == COMM_OF_WINDOW))
            return false;
    }
    return status->pauses_between_polls;
}

bool wait_graph_build(struct wait_graph *graph, const struct job_status *job)
{
    size_t world_size = (size_t)job->world_size;
    bool all_look_out = true; /* of those that are stuck; then they are not taken to wait */

    *graph = (struct wait_graph){.job = job, .histories = calloc(world_size, sizeof(struct map))};
    if (!graph->histories || !ARRAY_EXTEND(graph->nodes, world_size) ||
        !window_waits_start(&graph->windows, job))
        return false;
    for (int32_t rank = 0; rank < job->world_size; rank++) {
        const struct rank_status *status = &job->ranks[rank];
        if (status->call)
            watch(graph, rank);
        graph->nodes.items[rank].is_stuck =
            status->call &&
            (status->state == RANK_DEAD ? !job->is_running || status->was_left_by_error
                                        : status->for_ns >= STUCK_NS && !status->has_busy_thread);
        all_look_out &= !graph->nodes.items[rank].is_stuck || only_looks_out(status);
    }
    for (int32_t rank = 0; rank < job->world_size && graph->watched_comms.count; rank++)
        if (job->ranks[rank].reader)
            read_history(graph, rank);
    for (int32_t rank = 0; rank < job->world_size && !graph->out_of_memory; rank++)
        if (job->ranks[rank].call && !(all_look_out && only_looks_out(&job->ranks[rank])))
            add_waits(graph, rank);
    return !graph->out_of_memory && !graph->windows.out_of_memory;
}

bool wait_graph_targets(const struct wait_graph *graph, int32_t rank, rank_list *ranks,
                        size_t limit)
{
    const rank_list *direct = &graph->nodes.items[rank].targets;
    bool has_memory = true;

    for (size_t i = 0; i < direct->count; i++) {
        bool is_gate = direct->items[i] >= graph->job->world_size;
        const rank_list one = {&direct->items[i], 1, 0};
        const rank_list *beyond = is_gate ? &graph->nodes.items[direct->items[i]].targets : &one;
        for (size_t j = 0; j < MIN(beyond->count, limit); j++)
            if (!is_gate || beyond->items[j] != rank)
                has_memory &= ARRAY_PUSH(*ranks, beyond->items[j]);
    }
    return has_memory;
}

void wait_graph_free(struct wait_graph *graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++)
        ARRAY_FREE(graph->nodes.items[i].targets);
    for (int32_t rank = 0; graph->histories && rank < graph->job->world_size; rank++)
        map_free(&graph->histories[rank]);
    free(graph->histories);
    ARRAY_FREE(graph->nodes);
    ARRAY_FREE(graph->mismatch);
    map_free(&graph->gates);
    map_free(&graph->balances);
    map_free(&graph->watched_comms);
    map_free(&graph->watched_collectives);
    window_waits_free(&graph->windows);
}

static int compare_ranks(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

void rank_list_tidy(rank_list *ranks)
{
    size_t kept = 0;

    if (ranks->count)
        qsort(ranks->items, ranks->count, sizeof *ranks->items, compare_ranks);
    for (size_t i = 0; i < ranks->count; i++)
        if (!kept || ranks->items[i] != ranks->items[kept - 1])
            ranks->items[kept++] = ranks->items[i];
    ranks->count = kept;
}
