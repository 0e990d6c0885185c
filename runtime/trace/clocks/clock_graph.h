/* Limits on each clock's remaining error, from the shortest delays seen between pairs of clocks.
 * The run is cut into periods, and each is solved by itself. */
#ifndef RANKWEAVE_TRACE_CLOCKS_CLOCK_GRAPH_H
#define RANKWEAVE_TRACE_CLOCKS_CLOCK_GRAPH_H

#include "base/compiler.h"
#include "base/map.h"
#include "trace/clocks/clock_model.h"

enum {
    CLOCK_PERIODS = 128,
    /* Sources kept per clock. More would add little, and make all-to-all traffic quadratic. The
     * reference keeps all, since a worker that talks only to it has no other way to be placed. */
    CLOCK_SOURCE_LIMIT = 16
};

/* The least of (arrival - departure) in each period, or NO_BOUND_NS. */
struct clock_edge {
    uint64_t from, to;
    int64_t delay_ns[CLOCK_PERIODS];
};

/* What must be added to a clock's times lies between these; a side may be NO_BOUND_NS away. */
struct clock_limits {
    uint64_t clock;
    int64_t low_ns[CLOCK_PERIODS];
    int64_t high_ns[CLOCK_PERIODS];
};

/* Starts zeroed, but for the reference. */
struct clock_graph {
    uint64_t reference; /* the clock that the others are compared with */
    ARRAY(struct clock_edge) edges;
    ARRAY(struct clock_limits) limits;
    struct map edge_numbers, source_counts, limit_numbers;
    bool out_of_memory;
};

/* Adds the edge if it is new. NULL if `to` has all the sources that it may have. */
MUST_CHECK struct clock_edge *clock_graph_edge(struct clock_graph *graph, uint64_t from,
                                               uint64_t to);

void clock_graph_solve(struct clock_graph *graph);

/* After solving. NULL for a clock that no edge touches. */
const struct clock_limits *clock_graph_limits(const struct clock_graph *graph, uint64_t clock);

void clock_graph_free(struct clock_graph *graph);

#endif
