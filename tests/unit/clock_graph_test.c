#include "trace/clocks/clock_graph.h"

#include "support/check.h"
#include "support/seeded.h"

enum {
    REFERENCE = 100,
    CLOCKS = 12
};

static void observe(struct clock_graph *graph, int from, int to, int period, int64_t delay_ns)
{
    struct clock_edge *edge =
        clock_graph_edge(graph, (uint64_t)(REFERENCE + from), (uint64_t)(REFERENCE + to));

    if (edge)
        edge->delay_ns[period] = delay_ns;
}

static void check_limits(const struct clock_graph *graph, int clock, int period, int64_t low_ns,
                         int64_t high_ns)
{
    const struct clock_limits *limits = clock_graph_limits(graph, (uint64_t)(REFERENCE + clock));

    if (CHECK(limits != NULL)) {
        CHECK_EQ(limits->low_ns[period], low_ns);
        CHECK_EQ(limits->high_ns[period], high_ns);
    }
}

/* The limits must be the needed correction, widened by the least true latency on any path. */
static void test_agrees_with_floyd_warshall(uint64_t seed)
{
    struct clock_graph graph = {.reference = REFERENCE};
    int64_t needed[CLOCKS] = {0}, latency[CLOCKS][CLOCKS];

    random_seed(seed);
    for (int i = 1; i < CLOCKS; i++)
        needed[i] = random_below(2000000) - 1000000;
    for (int from = 0; from < CLOCKS; from++) {
        for (int to = 0; to < CLOCKS; to++) {
            bool talk = from != to && (to == (from + 1) % CLOCKS || !random_below(5));
            latency[from][to] = talk ? 1 + random_below(50000) : INT32_MAX;
            if (talk)
                observe(&graph, from, to, 3, latency[from][to] + needed[from] - needed[to]);
        }
    }
    for (int via = 0; via < CLOCKS; via++)
        for (int from = 0; from < CLOCKS; from++)
            for (int to = 0; to < CLOCKS; to++)
                if (latency[from][via] + latency[via][to] < latency[from][to])
                    latency[from][to] = latency[from][via] + latency[via][to];
    clock_graph_solve(&graph);
    for (int i = 1; i < CLOCKS; i++) {
        check_limits(&graph, i, 3, needed[i] - latency[0][i], needed[i] + latency[i][0]);
        check_limits(&graph, i, 4, -NO_BOUND_NS, NO_BOUND_NS);
    }
    clock_graph_free(&graph);
}

static void test_traffic_one_way_limits_one_side(void)
{
    struct clock_graph graph = {.reference = REFERENCE};

    observe(&graph, 0, 1, 0, 30);
    observe(&graph, 2, 0, 0, -40);
    observe(&graph, 3, 4, 0, 5);
    clock_graph_solve(&graph);
    check_limits(&graph, 1, 0, -30, NO_BOUND_NS);
    check_limits(&graph, 2, 0, -NO_BOUND_NS, -40);
    check_limits(&graph, 4, 0, -NO_BOUND_NS, NO_BOUND_NS);
    CHECK(!clock_graph_limits(&graph, REFERENCE + 5));
    clock_graph_free(&graph);
}

static void test_contradiction_does_not_run_away(void)
{
    struct clock_graph graph = {.reference = REFERENCE};

    observe(&graph, 0, 1, 0, 10);
    observe(&graph, 1, 0, 0, 10);
    observe(&graph, 1, 2, 0, -50);
    observe(&graph, 2, 1, 0, 20);
    clock_graph_solve(&graph);
    check_limits(&graph, 1, 0, -10, 10);
    check_limits(&graph, 2, 0, 40, 30);
    clock_graph_free(&graph);
}

static void test_all_to_all_stays_linear(void)
{
    struct clock_graph graph = {.reference = REFERENCE};

    for (int from = 0; from < 100; from++)
        for (int to = 0; to < 100; to++)
            if (from != to)
                observe(&graph, from, to, 0, 10);
    CHECK(graph.edges.count <= 100 * (CLOCK_SOURCE_LIMIT + 1));
    clock_graph_free(&graph);
}

static void test_every_worker_of_a_master_is_placed(void)
{
    struct clock_graph graph = {.reference = REFERENCE};

    for (int worker = 1; worker <= 100; worker++) {
        observe(&graph, 0, worker, 0, 10 - worker);
        observe(&graph, worker, 0, 0, 10 + worker);
    }
    clock_graph_solve(&graph);
    for (int worker = 1; worker <= 100; worker++)
        check_limits(&graph, worker, 0, worker - 10, worker + 10);
    clock_graph_free(&graph);
}

int main(void)
{
    for (uint64_t seed = 1; seed <= 30; seed++)
        test_agrees_with_floyd_warshall(seed);
    test_traffic_one_way_limits_one_side();
    test_contradiction_does_not_run_away();
    test_all_to_all_stays_linear();
    test_every_worker_of_a_master_is_placed();
    return check_result();
}
