#include "trace/model/losses.h"

#include "base/compiler.h"

#include <stdio.h>
#include <string.h>

/* A sentence is `before`, the count with its noun, and `after`. */
static const struct {
    const char *name, *before, *noun, *plural, *after;
} kinds[LOSS_KIND_COUNT] = {
    [LOSS_DROPPED_EVENTS] = {"dropped_events", "events were dropped, so counts and times lack ",
                             "event", "events", ""},
    [LOSS_STOPPED_RANKS] = {"stopped_ranks", "", "rank", "ranks", " stopped recording early"},
    [LOSS_OVERWRITING_RANKS] =
        {"overwriting_ranks",
         "this is only the end of the run, since older events were overwritten on ", "rank",
         "ranks", ""},
    [LOSS_UNNAMED_EVENTS] = {"unnamed_events", "there was no room for the names of ", "event",
                             "events", ", shown as " UNNAMED_SITE},
    [LOSS_DAMAGED_BLOCKS] = {"damaged_blocks", "", "block", "blocks",
                             " of the input could not be read"},
    [LOSS_MESSAGES_WITHOUT_ARROWS] = {"messages_without_arrows", "no arrow could be drawn for ",
                                      "send or receive", "sends or receives", ""},
    [LOSS_UNCERTAIN_CALLS] = {"uncertain_calls", "the arrows of ", "call", "calls",
                              ", marked uncertain_order, may be wrong"},
    [LOSS_UNSEEN_MESSAGES] = {"unseen_messages", "this trace lacks ", "send or receive",
                              "sends or receives",
                              " within other MPI calls, so later arrows may be wrong"},
    [LOSS_HIDING_RANKS] = {"hiding_ranks", "some MPI calls were hidden on ", "rank", "ranks",
                           ", and waiting in those counts as work"},
    [LOSS_SPAWNED_PROCESSES] = {"spawned_processes", "this trace lacks ", "process", "processes",
                                " that MPI_Comm_spawn started"},
    [LOSS_UNRECORDED_CHILDREN] = {"unrecorded_children", "this trace lacks ", "child process",
                                  "child processes", " that could not record"},
    [LOSS_SHORTENED_RANKS] =
        {"shortened_ranks",
         "this trace is a piece: to fit --gather-limit, it has only the end of "
         "the run of ",
         "rank", "ranks", ", and the spools have the rest"},
    [LOSS_UNNAMED_MESSAGES] = {"unnamed_messages", "the tracer did not note the partner of ",
                               "send or receive", "sends or receives",
                               ", so that waiting is not judged, and arrows may be wrong"},
};

/* A damaged file may have any number, and sums over all ranks must not overflow. */
static uint64_t bounded(int64_t count)
{
    return (uint64_t)MIN(MAX(count, 0), INT64_MAX / RANK_LIMIT);
}

static uint64_t count_in_facts(const struct process *process, const char *key)
{
    return bounded(details_integer(details_in(&process->facts), key, 0));
}

struct losses losses_of_rank(const struct process *process, const struct rank_outcome *outcome)
{
    return (struct losses){
        .counts[LOSS_DROPPED_EVENTS] = bounded(outcome->dropped),
        .counts[LOSS_STOPPED_RANKS] = outcome->stopped_ns > 0,
        .counts[LOSS_OVERWRITING_RANKS] = outcome->has_wrapped != 0,
        .counts[LOSS_UNNAMED_EVENTS] = bounded(outcome->unnamed),
        .counts[LOSS_DAMAGED_BLOCKS] = bounded(outcome->damaged_blocks),
        .counts[LOSS_MESSAGES_WITHOUT_ARROWS] =
            bounded(outcome->unmatched) + bounded(outcome->unordered),
        .counts[LOSS_UNCERTAIN_CALLS] = bounded(outcome->uncertain),
        .counts[LOSS_UNSEEN_MESSAGES] = count_in_facts(process, "unseen_messages"),
        .counts[LOSS_HIDING_RANKS] = count_in_facts(process, "hides_calls") != 0,
        .counts[LOSS_SPAWNED_PROCESSES] = count_in_facts(process, "spawned_processes"),
        .counts[LOSS_UNRECORDED_CHILDREN] = count_in_facts(process, "unrecorded_children"),
        .counts[LOSS_SHORTENED_RANKS] = count_in_facts(process, SHORTENED_FACT) != 0,
        .counts[LOSS_UNNAMED_MESSAGES] = count_in_facts(process, UNNAMED_MESSAGES_FACT),
        .first_stop_ns = MAX(outcome->stopped_ns, 0),
    };
}

struct losses losses_of_final_rank(const struct process *process)
{
    struct losses losses = losses_of_rank(process, &process->outcome);

    losses.counts[LOSS_DAMAGED_BLOCKS] += process->damaged_blocks;
    return losses;
}

void losses_add(struct losses *losses, const struct losses *more)
{
    for (int kind = 0; kind < LOSS_KIND_COUNT; kind++)
        losses->counts[kind] += more->counts[kind];
    if (more->first_stop_ns &&
        (!losses->first_stop_ns || more->first_stop_ns < losses->first_stop_ns))
        losses->first_stop_ns = more->first_stop_ns;
}

const char *loss_name(enum loss_kind kind)
{
    return kinds[kind].name;
}

struct text loss_sentence(const struct losses *losses, enum loss_kind kind)
{
    uint64_t count = losses->counts[kind];
    bool has_time = kind == LOSS_STOPPED_RANKS;
    struct text result = {""};

    if (count)
        snprintf(result.text, sizeof result.text, "%s%.26s %s%s%s%.24s", kinds[kind].before,
                 grouped(count).text, count == 1 ? kinds[kind].noun : kinds[kind].plural,
                 kinds[kind].after,
                 !has_time    ? ""
                 : count == 1 ? ", at "
                              : ", the first at ",
                 has_time ? duration((uint64_t)losses->first_stop_ns).text : "");
    return result;
}

void losses_print(const struct losses *losses, const char *prefix,
                  void (*print_line)(const char *format, ...))
{
    for (enum loss_kind kind = 0; kind < LOSS_KIND_COUNT; kind++)
        if (losses->counts[kind])
            print_line("%s%s", prefix, loss_sentence(losses, kind).text);
}
