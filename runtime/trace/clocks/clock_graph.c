#include "trace/clocks/clock_graph.h"

#include "base/compiler.h"
#include "base/hash.h"

enum {
    /* Longer paths are too loose to be of use, and this keeps the work linear. */
    HOP_LIMIT = 64
};

struct clock_edge *clock_graph_edge(struct clock_graph *graph, uint64_t from, uint64_t to)
{
    uint64_t key = hash_add(hash_add(0, from), to), *number = map_find(&graph->edge_numbers, key);

    if (number)
        return &graph->edges.items[*number];
    uint64_t *sources = map_insert(&graph->source_counts, to);
    if (sources && *sources == CLOCK_SOURCE_LIMIT && to != graph->reference)
        return NULL;
    if (!sources || !ARRAY_RESERVE(graph->edges, graph->edges.count + 1) ||
        !(number = map_insert(&graph->edge_numbers, key))) {
        graph->out_of_memory = true;
        return NULL;
    }
    ++*sources;
    *number = graph->edges.count++;
    struct clock_edge *edge = &graph->edges.items[*number];
    edge->from = from;
    edge->to = to;
    for (size_t period = 0; period < CLOCK_PERIODS; period++)
        edge->delay_ns[period] = NO_BOUND_NS;
    return edge;
}

struct hop {
    size_t from, to;
};

struct node {
    int64_t distance_ns;
    int first_reached; /* in which round */
};

static size_t node_of(struct clock_graph *graph, uint64_t clock)
{
    uint64_t *number = map_insert(&graph->limit_numbers, clock);

    if (number && !*number && ARRAY_EXTEND(graph->limits, graph->limits.count + 1)) {
        *number = graph->limits.count;
        graph->limits.items[*number - 1].clock = clock;
    }
    graph->out_of_memory |= !number || !*number;
    return graph->out_of_memory ? 0 : *number - 1;
}

/* Shortest paths from node 0, or to it. True if they converged. While a clock still drifts within
 * a period, delays can sum to less than nothing around a cycle, and then they never do; taking
 * only the paths with the fewest hops avoids cycles. */
static bool find_distances(const struct clock_graph *graph, const struct hop *hops, size_t period,
                           bool reversed, bool fewest_hops, struct node *nodes)
{
    bool changed = true;

    for (size_t i = 0; i < graph->limits.count; i++)
        nodes[i] = (struct node){i ? NO_BOUND_NS : 0, i ? HOP_LIMIT + 1 : 0};
    for (int round = 1; round <= HOP_LIMIT && changed; round++) {
        changed = false;
        for (size_t i = 0; i < graph->edges.count; i++) {
            const struct node *from = &nodes[reversed ? hops[i].to : hops[i].from];
            struct node *to = &nodes[reversed ? hops[i].from : hops[i].to];
            int64_t delay_ns = graph->edges.items[i].delay_ns[period];
            if (delay_ns == NO_BOUND_NS || from->first_reached >= round || to == nodes ||
                (fewest_hops && to->first_reached < round) ||
                from->distance_ns + delay_ns >= to->distance_ns)
                continue;
            to->distance_ns = from->distance_ns + delay_ns;
            to->first_reached = MIN(to->first_reached, round);
            changed = true;
        }
    }
    return !changed;
}

/* With corrections x, an edge says x[to] + delay >= x[from]. Paths from the reference therefore
 * give lower limits, and paths to it upper ones. */
static void solve_period(struct clock_graph *graph, const struct hop *hops, size_t period,
                         struct node *nodes)
{
    for (int reversed = 0; reversed <= 1; reversed++) {
        if (!find_distances(graph, hops, period, reversed, false, nodes))
            find_distances(graph, hops, period, reversed, true, nodes);
        for (size_t i = 0; i < graph->limits.count; i++) {
            if (reversed)
                graph->limits.items[i].high_ns[period] = nodes[i].distance_ns;
            else
                graph->limits.items[i].low_ns[period] = -nodes[i].distance_ns;
        }
    }
}

void clock_graph_solve(struct clock_graph *graph)
{
    struct hop *hops = calloc(graph->edges.count + 1, sizeof *hops);

    node_of(graph, graph->reference);
    for (size_t i = 0; hops && i < graph->edges.count; i++) {
        hops[i].from = node_of(graph, graph->edges.items[i].from);
        hops[i].to = node_of(graph, graph->edges.items[i].to);
    }
    struct node *nodes = calloc(graph->limits.count + 1, sizeof *nodes);
    graph->out_of_memory |= !hops || !nodes;
    for (size_t period = 0; period < CLOCK_PERIODS && hops && nodes && !graph->out_of_memory;
         period++)
        solve_period(graph, hops, period, nodes);
    free(hops);
    free(nodes);
}

const struct clock_limits *clock_graph_limits(const struct clock_graph *graph, uint64_t clock)
{
    const uint64_t *number = map_find(&graph->limit_numbers, clock);

    return number && !graph->out_of_memory ? &graph->limits.items[*number - 1] : NULL;
}

void clock_graph_free(struct clock_graph *graph)
{
    ARRAY_FREE(graph->edges);
    ARRAY_FREE(graph->limits);
    map_free(&graph->edge_numbers);
    map_free(&graph->source_counts);
    map_free(&graph->limit_numbers);
}
