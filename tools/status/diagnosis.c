#include "status/diagnosis.h"

#include "base/compiler.h"
#include "base/wording.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    NAMED_LIMIT = 6 /* calls or steps of a cycle */
};

struct inquiry {
    const struct wait_graph *graph;
    const struct rank_status *ranks;
    int32_t world_size;
    struct diagnosis *diagnosis;
    bool *marks; /* by node */
    /* Ranks that others may be waiting for, of which nothing is known; and the call of one waiter.
     */
    rank_list unseen;
    const char *call_awaiting_unseen;
    bool out_of_memory;
};

const char *comm_title(const struct comm *comm, char id[COMM_ID_TEXT_SIZE])
{
    comm_id_text(comm->id, id);
    return comm->name && *comm->name ? comm->name : id;
}

void diagnosis_say(struct diagnosis *diagnosis, const char *format, ...)
{
    char *text = diagnosis->text;
    size_t length = strlen(text);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text + length, sizeof diagnosis->text - length, format, arguments);
    va_end(arguments);
}

#define say(inquiry, ...) diagnosis_say((inquiry)->diagnosis, __VA_ARGS__)

static void add(struct inquiry *inquiry, rank_list *list, int32_t rank)
{
    inquiry->out_of_memory |= !ARRAY_PUSH(*list, rank);
}

static struct text named(const rank_list *ranks)
{
    return ranks_named(ranks->items, ranks->count);
}

/* Returns whether there are culprits. */
static bool conclude(struct inquiry *inquiry, const char *kind)
{
    rank_list_tidy(&inquiry->diagnosis->culprits);
    inquiry->diagnosis->kind = kind;
    return inquiry->diagnosis->culprits.count;
}

static void say_where(struct inquiry *inquiry, int32_t rank)
{
    const struct rank_status *status = &inquiry->ranks[rank];

    if (status->is_only_enqueued)
        say(inquiry, "waiting for its GPU to start %s", status->call);
    else if (status->call)
        say(inquiry, "in %s", status->call);
    else
        say(inquiry, "%s", inquiry->graph->job->outside);
    if (status->spans.count)
        say(inquiry, ", in '%.100s'", status->spans.items[status->spans.count - 1].name);
}

/* The smaller camps are to blame; if none is largest, all are. */
static bool find_mismatch(struct inquiry *inquiry)
{
    const struct wait_graph *graph = inquiry->graph;
    const struct collective_call *calls = graph->mismatch.items, *kinds[NAMED_LIMIT];
    rank_list camps[NAMED_LIMIT] = {{0}};
    size_t camp_count = 0, largest = 0, ties = 0;
    char id[COMM_ID_TEXT_SIZE];

    for (size_t i = 0; i < graph->mismatch.count; i++) {
        size_t camp = 0;
        while (camp < camp_count && !collectives_are_alike(kinds[camp], &calls[i]))
            camp++;
        if (camp == camp_count && camp < NAMED_LIMIT)
            kinds[camp_count++] = &calls[i];
        add(inquiry, camp < NAMED_LIMIT ? &camps[camp] : &inquiry->diagnosis->culprits,
            calls[i].rank);
    }
    for (size_t camp = 0; camp < camp_count; camp++) {
        ties = camps[camp].count == largest ? ties + 1 : camps[camp].count > largest ? 0 : ties;
        largest = MAX(largest, camps[camp].count);
    }
    if (camp_count)
        say(inquiry, "Ranks called different collectives as number %llu on %.100s:",
            /* PyTorch counts from 1, and so do its groups in a spool. */
            (unsigned long long)graph->mismatch_ordinal +
                (graph->mismatch_comm->kind != COMM_OF_TORCH),
            comm_title(graph->mismatch_comm, id));
    for (size_t camp = 0; camp < camp_count; camp++) {
        rank_list_tidy(&camps[camp]);
        say(inquiry, " %s called %s", named(&camps[camp]).text, kinds[camp]->name);
        if (kinds[camp]->root >= 0)
            say(inquiry, " with root %d", kinds[camp]->root);
        say(inquiry, camp + 1 < camp_count ? ";" : ".");
        for (size_t i = 0; (ties || camps[camp].count < largest) && i < camps[camp].count; i++)
            add(inquiry, &inquiry->diagnosis->culprits, camps[camp].items[i]);
        ARRAY_FREE(camps[camp]);
    }
    return conclude(inquiry, "mismatch");
}

static bool has_aborted(const struct inquiry *inquiry, int32_t rank)
{
    return inquiry->ranks[rank].meaning.kind == KIND_ABORT;
}

static bool has_exited_from(const struct rank_status *status, enum library library)
{
    return status->reader && status->reader->process.exited &&
           process_calls(&status->reader->process, LIBRARY_MPI) == (library == LIBRARY_MPI);
}

static bool has_exited(const struct inquiry *inquiry, int32_t rank)
{
    return has_exited_from(&inquiry->ranks[rank], LIBRARY_MPI);
}

/* The failure of a call is most likely the work of another rank. */
static bool has_failed(const struct inquiry *inquiry, int32_t rank)
{
    return has_exited_from(&inquiry->ranks[rank], LIBRARY_TORCH) && !inquiry->ranks[rank].call;
}

static bool has_died_alone(const struct inquiry *inquiry, int32_t rank)
{
    const struct rank_status *status = &inquiry->ranks[rank];

    return status->state == RANK_DEAD && inquiry->graph->job->is_running &&
           !status->was_left_by_error;
}

static bool find_death(struct inquiry *inquiry)
{
    static const struct {
        bool (*applies)(const struct inquiry *, int32_t);
        const char *verb;
    } deaths[] = {{has_aborted, "called MPI_Abort"},
                  {has_exited, "exited without MPI_Finalize"},
                  {has_failed, "exited with an error"},
                  {has_died_alone, "died"}};
    rank_list *culprits = &inquiry->diagnosis->culprits;

    for (size_t i = 0; i < COUNT_OF(deaths) && !culprits->count; i++) {
        for (int32_t rank = 0; rank < inquiry->world_size; rank++)
            if (deaths[i].applies(inquiry, rank))
                add(inquiry, culprits, rank);
        if (!culprits->count)
            continue;
        say(inquiry, "%s %s. Rank %d was last ", named(culprits).text, deaths[i].verb,
            culprits->items[0]);
        say_where(inquiry, culprits->items[0]);
        say(inquiry, ".");
    }
    return conclude(inquiry, "died");
}

/* A gate that everyone has entered holds nobody, and neither does a rank that has barely waited. */
static bool waits(const struct inquiry *inquiry, int32_t node)
{
    const struct wait_node *nodes = inquiry->graph->nodes.items;

    if (node >= inquiry->world_size)
        return nodes[node].targets.count;
    for (size_t i = 0; nodes[node].is_stuck && i < nodes[node].targets.count; i++)
        if (nodes[node].targets.items[i] < inquiry->world_size ||
            nodes[nodes[node].targets.items[i]].targets.count)
            return true;
    return false;
}

/* Marks the nodes that would go on if all who do not wait went on. The rest are deadlocked. */
static void mark_the_free(struct inquiry *inquiry)
{
    const struct wait_graph *graph = inquiry->graph;

    for (int32_t node = 0; node < (int32_t)graph->nodes.count; node++)
        inquiry->marks[node] = !waits(inquiry, node);
    /* Sweeping both ways decides a chain of neighbours at once, whichever way it waits. */
    for (bool changed = true, upwards = true; changed; upwards = !upwards) {
        changed = false;
        for (size_t step = 0; step < graph->nodes.count; step++) {
            size_t node = upwards ? step : graph->nodes.count - 1 - step;
            const struct wait_node *waiter = &graph->nodes.items[node];
            size_t free_targets = 0;
            for (size_t i = 0; !inquiry->marks[node] && i < waiter->targets.count; i++)
                free_targets += inquiry->marks[waiter->targets.items[i]];
            if (free_targets && (waiter->needs_only_one || free_targets == waiter->targets.count))
                changed = inquiry->marks[node] = true;
        }
    }
}

/* The next rank in a deadlock, through a gate if need be, and not back at once if there is a
 * choice. */
static int32_t next_in_deadlock(const struct inquiry *inquiry, int32_t rank)
{
    int32_t node = rank;

    do {
        const rank_list *targets = &inquiry->graph->nodes.items[node].targets;
        node = rank;
        for (size_t i = 0; i < targets->count && node == rank; i++)
            if (!inquiry->marks[targets->items[i]])
                node = targets->items[i];
    } while (node >= inquiry->world_size);
    return node;
}

/* A GPU's collective and another may each wait for the other's members. The smaller camp is then
 * to blame. Returns whether there is one. */
static bool blame_minority(struct inquiry *inquiry, const rank_list *cycle)
{
    rank_list *culprits = &inquiry->diagnosis->culprits, awaited = {0};
    bool has_gpu = false, is_tied = false;

    for (size_t i = 0; i < cycle->count; i++)
        has_gpu |= inquiry->ranks[cycle->items[i]].waits_on_gpu;
    for (size_t i = 0; has_gpu && i < cycle->count; i++) {
        awaited.count = 0;
        inquiry->out_of_memory |=
            !wait_graph_targets(inquiry->graph, cycle->items[i], &awaited, SIZE_MAX);
        rank_list_tidy(&awaited);
        is_tied |= i && awaited.count == culprits->count;
        if (!i || awaited.count < culprits->count) {
            rank_list larger = *culprits;

            *culprits = awaited;
            awaited = larger;
            is_tied = false;
        }
    }
    ARRAY_FREE(awaited);
    if (is_tied)
        culprits->count = 0;
    return culprits->count;
}

/* Where a cycle passes through a collective, the ranks that stayed out of it are the cause. */
static bool find_deadlock(struct inquiry *inquiry)
{
    const struct wait_node *nodes = inquiry->graph->nodes.items;
    rank_list *culprits = &inquiry->diagnosis->culprits, cycle = {0};
    int32_t rank = 0;

    mark_the_free(inquiry);
    while (rank < inquiry->world_size && inquiry->marks[rank])
        rank++;
    if (rank == inquiry->world_size)
        return false;
    for (int32_t step = 0; step < inquiry->world_size; step++)
        rank = next_in_deadlock(inquiry, rank);
    for (int32_t first = rank; !inquiry->out_of_memory && (!cycle.count || rank != first);
         rank = next_in_deadlock(inquiry, rank))
        add(inquiry, &cycle, rank);

    size_t lowest = 0, in_collectives = 0, finalizing = 0;
    for (size_t i = 0; i < cycle.count; i++) {
        lowest = cycle.items[i] < cycle.items[lowest] ? i : lowest;
        in_collectives += nodes[cycle.items[i]].is_collective;
        finalizing += inquiry->ranks[cycle.items[i]].meaning.kind == KIND_FINALIZE;
    }
    bool has_minority =
        !finalizing && in_collectives == cycle.count && blame_minority(inquiry, &cycle);
    for (size_t i = 0; !has_minority && i < cycle.count; i++) {
        rank = cycle.items[i];
        if (finalizing ? inquiry->ranks[rank].meaning.kind == KIND_FINALIZE
                       : in_collectives == cycle.count || !nodes[rank].is_collective)
            add(inquiry, culprits, rank);
    }
    bool is_absence =
        has_minority || (in_collectives > finalizing && culprits->count < cycle.count);
    conclude(inquiry, is_absence ? "not_entered" : "deadlock");
    if (is_absence)
        say(inquiry, "%s never entered the collective. ", named(culprits).text);
    say(inquiry, "Deadlock:");
    for (size_t i = 0; i < MIN(cycle.count, NAMED_LIMIT); i++) {
        rank = cycle.items[(lowest + i) % cycle.count];
        say(inquiry, "%s rank %d waits in %s for rank %d", i ? ";" : "", rank,
            inquiry->ranks[rank].call, cycle.items[(lowest + i + 1) % cycle.count]);
    }
    if (cycle.count > NAMED_LIMIT)
        say(inquiry, "; and so on round %zu ranks", cycle.count);
    say(inquiry, ".");
    for (size_t i = 0; i < cycle.count; i++) {
        if (inquiry->ranks[cycle.items[i]].main_is_outside_mpi) {
            say(inquiry, " But the main thread of rank %d is %s, and may yet end the wait.",
                cycle.items[i], inquiry->graph->job->outside);
            break;
        }
        if (inquiry->ranks[cycle.items[i]].pauses_between_polls) {
            say(inquiry, " But rank %d may be at work between its polls, and yet end the wait.",
                cycle.items[i]);
            break;
        }
    }
    ARRAY_FREE(cycle);
    return true;
}

/* The node itself, or for a gate a rank that waits at it. */
static int32_t waiter_at(const struct inquiry *inquiry, int32_t node)
{
    const struct wait_node *nodes = inquiry->graph->nodes.items;

    for (int32_t rank = 0; rank < inquiry->world_size && node >= inquiry->world_size; rank++)
        for (size_t i = 0; i < nodes[rank].targets.count; i++)
            if (nodes[rank].targets.items[i] == node)
                return rank;
    return node;
}

/* Blames the ranks that others wait on and that wait on nobody. Returns one that waits on them. */
static int32_t blame_the_ends(struct inquiry *inquiry, bool through_wildcards)
{
    const struct wait_graph *graph = inquiry->graph;
    int32_t witness = UNKNOWN, witness_of_unseen = UNKNOWN;

    memset(inquiry->marks, 0, graph->nodes.count * sizeof *inquiry->marks);
    for (int32_t node = 0; node < (int32_t)graph->nodes.count; node++) {
        const struct wait_node *waiter = &graph->nodes.items[node];
        bool is_gate = node >= inquiry->world_size;
        if (is_gate ? !inquiry->marks[node] || (waiter->needs_only_one && !through_wildcards)
                    : !waiter->is_stuck)
            continue;
        for (size_t i = 0; i < waiter->targets.count; i++) {
            int32_t target = waiter->targets.items[i];
            inquiry->marks[target] = true;
            if (target >= inquiry->world_size || waits(inquiry, target))
                continue;
            bool is_known = rank_is_known(&inquiry->ranks[target]);
            add(inquiry, is_known ? &inquiry->diagnosis->culprits : &inquiry->unseen, target);
            /* That the culprit holds a lock says more than where else it is missed. */
            if (!is_known || witness == UNKNOWN || !graph->nodes.items[witness].wants_lock)
                *(is_known ? &witness : &witness_of_unseen) = node;
        }
    }
    if (witness_of_unseen != UNKNOWN)
        inquiry->call_awaiting_unseen = inquiry->ranks[waiter_at(inquiry, witness_of_unseen)].call;
    return waiter_at(inquiry, witness);
}

static void say_what_became_of(struct inquiry *inquiry, int32_t rank)
{
    const struct rank_status *status = &inquiry->ranks[rank];

    say(inquiry, " Rank %d ", rank);
    if (status->state == RANK_FINISHED) {
        say(inquiry, "has finished");
    } else if (status->state == RANK_DEAD) {
        say(inquiry, "was last ");
        say_where(inquiry, rank);
        say(inquiry, ": it died there, or was still busy when the job was ended");
    } else {
        say(inquiry, "has been ");
        say_where(inquiry, rank);
        say(inquiry, "%s for %s", status->spans.count ? "," : "",
            duration((uint64_t)status->for_ns).text);
    }
    say(inquiry, ".");
    if (!status->call && status->state != RANK_FINISHED && status->losses.counts[LOSS_HIDING_RANKS])
        say(inquiry, " But it hides some of its MPI calls, and may be in one of those.");
}

static bool find_absence(struct inquiry *inquiry)
{
    rank_list *culprits = &inquiry->diagnosis->culprits;
    int32_t witness = blame_the_ends(inquiry, false);

    if (witness == UNKNOWN && !inquiry->unseen.count)
        witness = blame_the_ends(inquiry, true);
    if (witness == UNKNOWN || !conclude(inquiry, "waiting"))
        return false;
    const char *call = inquiry->ranks[witness].call;
    bool is_running = inquiry->graph->job->is_running;
    if (inquiry->graph->nodes.items[witness].is_collective) {
        conclude(inquiry, "not_entered");
        say(inquiry, "%s never entered the collective that others wait for in %s.",
            named(culprits).text, call);
    } else {
        say(inquiry, "Others %s in %s for %s%s.", is_running ? "wait" : "waited", call,
            inquiry->graph->nodes.items[witness].wants_lock ? "a lock held by " : "",
            named(culprits).text);
    }
    if (inquiry->ranks[culprits->items[0]].state == RANK_DEAD)
        conclude(inquiry, "died");
    say_what_became_of(inquiry, culprits->items[0]);
    return true;
}

/* They may be late, or may be waiting like the rest. */
static bool find_unseen(struct inquiry *inquiry)
{
    if (!inquiry->unseen.count)
        return false;
    rank_list_tidy(&inquiry->unseen);
    conclude(inquiry, "unknown");
    say(inquiry,
        "Others %s in %s, and nothing is known of %s, on which that may depend. Rank %d %s.",
        inquiry->graph->job->is_running ? "wait" : "waited", inquiry->call_awaiting_unseen,
        named(&inquiry->unseen).text, inquiry->unseen.items[0],
        inquiry->ranks[inquiry->unseen.items[0]].state == RANK_MISSING
            ? "has no spool here"
            : "has stopped recording; --keep-last avoids that");
    return true;
}

/* For calls whose partners we do not know, such as MPI_Comm_create_group. */
static bool find_outsiders(struct inquiry *inquiry)
{
    rank_list *culprits = &inquiry->diagnosis->culprits;
    const char *call = NULL;

    for (int32_t rank = 0; rank < inquiry->world_size; rank++)
        if (inquiry->graph->nodes.items[rank].is_stuck)
            call = inquiry->ranks[rank].call;
    for (int32_t rank = 0; call && rank < inquiry->world_size; rank++)
        if (!inquiry->ranks[rank].call && inquiry->ranks[rank].state != RANK_FINISHED)
            add(inquiry, rank_is_known(&inquiry->ranks[rank]) ? culprits : &inquiry->unseen, rank);
    inquiry->call_awaiting_unseen = call;
    if (!conclude(inquiry, "waiting"))
        return find_unseen(inquiry);
    say(inquiry, "Others are in %s, probably waiting for %s.", call, named(culprits).text);
    say_what_became_of(inquiry, culprits->items[0]);
    return true;
}

static void find_nothing(struct inquiry *inquiry)
{
    bool all_finished = true, any_unknown = false;

    for (int32_t rank = 0; rank < inquiry->world_size; rank++) {
        all_finished &= inquiry->ranks[rank].state == RANK_FINISHED || !inquiry->ranks[rank].reader;
        any_unknown |= inquiry->ranks[rank].state == RANK_UNKNOWN;
    }
    conclude(inquiry, all_finished ? "finished" : "none");
    if (all_finished)
        say(inquiry, "The job has finished.");
    else if (any_unknown)
        say(inquiry,
            "Ranks have stopped recording, so their place is unknown; --keep-last avoids that.");
    else if (inquiry->graph->job->is_running)
        say(inquiry, "No rank is stuck on another.");
    else
        say(inquiry, "The job ended early, but no rank was stuck on another.");
}

static void admit_guesses(struct inquiry *inquiry)
{
    for (int32_t rank = 0; rank < inquiry->world_size; rank++) {
        const struct wait_node *node = &inquiry->graph->nodes.items[rank];
        rank_list targets = {0};

        if (!node->is_stuck || !node->is_guess)
            continue;
        inquiry->out_of_memory |= !wait_graph_targets(inquiry->graph, rank, &targets, SIZE_MAX);
        rank_list_tidy(&targets);
        bool is_doubtful = targets.count > 1;

        if (is_doubtful)
            say(inquiry, " Rank %d is taken to wait for %s, but its %s may need only some of them.",
                rank, named(&targets).text, inquiry->ranks[rank].call);
        ARRAY_FREE(targets);
        if (is_doubtful)
            return;
    }
}

bool diagnose(const struct wait_graph *graph, struct diagnosis *diagnosis)
{
    struct inquiry inquiry = {graph, graph->job->ranks, graph->job->world_size, diagnosis,
                              .marks = calloc(graph->nodes.count, sizeof(bool))};

    *diagnosis = (struct diagnosis){0};
    if (!inquiry.marks)
        return false;
    if (!find_mismatch(&inquiry) && !find_death(&inquiry) && !find_deadlock(&inquiry) &&
        !find_absence(&inquiry) && !find_unseen(&inquiry) && !find_outsiders(&inquiry))
        find_nothing(&inquiry);
    if (diagnosis->culprits.count && !graph->mismatch_comm)
        admit_guesses(&inquiry);
    if (diagnosis->text[0] == 'r')
        diagnosis->text[0] = 'R';
    free(inquiry.marks);
    ARRAY_FREE(inquiry.unseen);
    return !inquiry.out_of_memory;
}
