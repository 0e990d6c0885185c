/* Who waits on whom. The first nodes are the ranks. The others are gates, each shared by all who
 * wait in one collective or for any sender, which keeps the graph linear in size. */
#ifndef RANKWEAVE_STATUS_WAIT_GRAPH_H
#define RANKWEAVE_STATUS_WAIT_GRAPH_H

#include "base/compiler.h"
#include "base/map.h"
#include "status/window_waits.h"

enum {
    /* How many of the ranks that a collective lacks are printed. All would be quadratic. */
    LISTED_TARGET_LIMIT = 256
};

struct wait_node {
    rank_list targets;
    bool needs_only_one;
    bool is_collective; /* a gate, or a rank that waits at one */
    bool wants_lock;    /* a rank whose targets hold the lock of a window */
    bool is_guess;      /* a rank whose call may not need all of its targets */
    bool is_stuck;      /* a rank that has waited long enough to matter */
};

/* What ranks did where they should have done the same. */
struct collective_call {
    int32_t rank;
    const char *name;
    int32_t root;
    /* On a file, where libraries let members mix the forms of a call, what it does; else 0. */
    enum site_kind file_kind;
};

bool collectives_are_alike(const struct collective_call *a, const struct collective_call *b);

struct wait_graph {
    const struct job_status *job;
    ARRAY(struct wait_node) nodes;

    /* The earliest collective that members called differently; empty if there is none. */
    ARRAY(struct collective_call) mismatch;
    const struct comm *mismatch_comm;
    uint64_t mismatch_ordinal;

    struct map gates, balances, watched_comms, watched_collectives;
    struct map *histories; /* by rank */
    struct window_waits windows;
    bool out_of_memory;
};

/* Reads the ranks' events a second time, now that it is known which channels and communicators
 * matter. False when memory runs out. */
MUST_CHECK bool wait_graph_build(struct wait_graph *graph, const struct job_status *job);

/* Adds the ranks that `rank` waits on directly, with repeats. */
MUST_CHECK bool wait_graph_targets(const struct wait_graph *graph, int32_t rank, rank_list *ranks,
                                   size_t limit);

void wait_graph_free(struct wait_graph *graph);

/* Sorts, and drops repeats. */
void rank_list_tidy(rank_list *ranks);

#endif
