#include "report/report.h"

#include "analysis/delays.h"
#include "analysis/evidence.h"
#include "analysis/nccl_waits.h"
#include "analysis/verdict.h"
#include "analysis/waits.h"
#include "base/notice.h"
#include "report/gpu_report.h"
#include "report/reasons.h"
#include "report/reservations.h"
#include "report/tables.h"
#include "trace/json_text/json_values.h"

#include <string.h>

enum {
    PATH_REGIONS_LISTED = 50
};

struct findings {
    struct timelines of_threads, of_nccl;
    struct timelines *timelines; /* of those two, the one that the rest is about */
    struct evidence evidence;
    struct blame blame;
    json_t *gpu, *gpu_by_rank; /* NULL without GPU work */
};

static json_t *table_of_states(const struct evidence *evidence)
{
    static const char *const names[WAIT_STATE_COUNT] = {
        [WAIT_LATE_SENDER] = "late_sender",
        [WAIT_LATE_RECEIVER] = "late_receiver",
        [WAIT_AT_BARRIER] = "barrier",
        [WAIT_ALL_TO_ALL] = "all_to_all",
        [WAIT_LATE_BROADCAST] = "late_broadcast",
        [WAIT_EARLY_REDUCE] = "early_reduce",
        [WAIT_EARLY_SCAN] = "early_scan",
        [WAIT_NONBLOCKING_COLLECTIVE] = "nonblocking_collective",
        [WAIT_AT_END] = "end_of_run",
    };
    json_t *table = json_array();

    for (int state = 0; state < WAIT_STATE_COUNT; state++)
        if (evidence->states[state].count)
            table = with_item(table, json_pack("{ss sI sI}", "state", names[state], "count",
                                               (json_int_t)evidence->states[state].count, "wait_ns",
                                               (json_int_t)evidence->states[state].wait_ns));
    return table;
}

struct path_region {
    const char *name;
    struct region_total total;
};

static int compare_path_regions(const void *left, const void *right)
{
    const struct path_region *a = left, *b = right;

    return COMPARE(b->total.path_ns, a->total.path_ns) ?: strcmp(a->name, b->name);
}

static json_t *critical_path_of(const struct findings *findings)
{
    const struct regions *regions = &findings->timelines->regions;
    int64_t length_ns = 0, ranks = (int64_t)findings->evidence.ranks_with_lanes;

    if (!ranks)
        return json_null();
    struct path_region *sorted = calloc(regions->all.count, sizeof *sorted);
    if (!sorted)
        return NULL;
    json_t *table = json_array();
    for (size_t i = 0; i < regions->all.count; i++) {
        sorted[i] = (struct path_region){regions->all.items[i].name, findings->evidence.regions[i]};
        length_ns += sorted[i].total.path_ns;
    }
    qsort(sorted, regions->all.count, sizeof *sorted, compare_path_regions);
    for (size_t i = 0; i < MIN(regions->all.count, PATH_REGIONS_LISTED) && sorted[i].total.path_ns;
         i++)
        table = with_item(
            table, json_pack("{so sI sI}", "region", any_string(sorted[i].name), "path_ns",
                             (json_int_t)sorted[i].total.path_ns, "imbalance_ns",
                             (json_int_t)MAX(
                                 sorted[i].total.path_ns - sorted[i].total.work_ns / ranks, 0)));
    free(sorted);
    return json_pack("{sI so}", "length_ns", (json_int_t)length_ns, "regions", table);
}

static json_t *with_traffic_and_steps(json_t *report, struct timelines *timelines)
{
    struct traffic all_traffic = {0};
    struct steps all_steps = {0};
    json_t *matrix = json_array();
    bool has_memory = true;

    for (size_t i = 0; has_memory && i < timelines->run->ranks.count; i++) {
        struct rank_timeline *rank = &timelines->ranks[i];

        has_memory = traffic_add_sizes(&all_traffic, &rank->traffic) &&
                     steps_merge(&all_steps, &rank->steps);
        matrix = traffic_list_senders(matrix, &rank->traffic,
                                      timelines->run->ranks.items[i].process->rank);
    }
    report = with_field(report, "steps", has_memory ? steps_describe(&all_steps) : NULL);
    report = with_field(report, "message_sizes", traffic_list_sizes(json_array(), &all_traffic));
    traffic_free(&all_traffic);
    ARRAY_FREE(all_steps.durations_ns);
    return with_field(report, "matrix", matrix);
}

static json_t *with_gpu(json_t *report, const struct findings *findings)
{
    json_t *ranks = json_object_get(report, "ranks");

    for (size_t i = 0; i < json_array_size(ranks); i++)
        if (json_object_set(json_array_get(ranks, i), "gpu",
                            json_array_get(findings->gpu_by_rank, i) ?: json_null()) != 0)
            return with_field(report, "gpu", NULL);
    return with_field(report, "gpu", json_incref(findings->gpu ?: json_null()));
}

static json_t *describe(const struct run *run, struct findings *findings, bool has_heat_map)
{
    const struct process *first = run->ranks.items[0].process;
    struct blame *blame = &findings->blame;
    struct rank_account all = {0};
    json_t *causes = table_of_causes(run, blame);

    for (size_t i = 0; i < run->ranks.count; i++)
        account_add(&all, &blame->ranks[i]);
    json_t *report = json_pack(
        "{so so so si sI so sI sI}", "verdict", verdict_of(run, blame), "id", any_string(first->id),
        "program", any_string(first->program), "world_size", run->world_size, "elapsed_ns",
        (json_int_t)blame->elapsed_ns, "clock_error_ns", known_or_null(run->clock_error_ns),
        "unproven_wait_ns", (json_int_t)findings->evidence.unproven_ns, "unexplained_wait_ns",
        (json_int_t)MAX(all.wait_ns - all.caused_wait_ns, 0));
    report = with_field(with_account(report, &all), "efficiency", efficiencies_of(run, blame));
    report = with_field(report, "wait_states", table_of_states(&findings->evidence));
    report = with_field(report, "causes", causes);
    report = with_field(report, "critical_path", critical_path_of(findings));
    report = with_field(report, "groups", table_of_groups(run, blame));
    report = with_field(
        report, "ranks",
        table_of_ranks(run, blame,
                       findings->evidence.ranks_with_lanes ? findings->evidence.path_ns : NULL));
    report = with_gpu(with_traffic_and_steps(report, &findings->of_threads), findings);
    report = with_reservations(with_reasons(report, run, blame), run, blame);
    return has_heat_map ? with_field(report, "heat", heat_map_of(run, blame)) : report;
}

static int64_t waiting_in(const struct run *run, const struct blame *blame)
{
    int64_t waiting_ns = 0;

    for (size_t i = 0; blame->has_communication && i < run->ranks.count; i++)
        waiting_ns += blame->ranks[i].wait_ns;
    return waiting_ns;
}

/* Takes these timelines in place of those so far, unless they show less waiting. */
static bool weigh(struct findings *findings, const struct run *run, struct timelines *timelines)
{
    struct evidence evidence = {0};
    struct blame blame = {0};
    bool weighed = waits_find(timelines) && evidence_gather(&evidence, timelines, &blame);

    if (!weighed || waiting_in(run, &blame) < waiting_in(run, &findings->blame)) {
        evidence_free(&evidence);
        blame_free(&blame);
        return weighed;
    }
    evidence_free(&findings->evidence);
    blame_free(&findings->blame);
    findings->timelines = timelines;
    findings->evidence = evidence;
    findings->blame = blame;
    return true;
}

/* A job may wait both in MPI and on its GPUs, at the same time. The verdict is on the larger.
 * NCCL's own record of its operations is better than what their kernels let us guess. */
static bool find(struct findings *findings, const struct run *run, struct blame *on_gpus)
{
    if (!weigh(findings, run, &findings->of_threads) ||
        (findings->of_nccl.lanes.count && !weigh(findings, run, &findings->of_nccl)))
        return false;
    if (!findings->gpu || findings->of_nccl.lanes.count ||
        (findings->blame.has_communication &&
         waiting_in(run, &findings->blame) >= waiting_in(run, on_gpus)))
        return delays_trace(findings->timelines, &findings->blame);
    blame_free(&findings->blame);
    evidence_free(&findings->evidence);
    findings->evidence = (struct evidence){0};
    findings->blame = *on_gpus;
    *on_gpus = (struct blame){0};
    return true;
}

json_t *report_make(const struct run *run, const struct report_options *options)
{
    struct findings findings = {0};
    struct blame on_gpus = {0};
    json_t *report = NULL;

    if (!gpu_analyse(run, options->communication_patterns.items,
                     options->communication_patterns.count, &on_gpus, &findings.gpu,
                     &findings.gpu_by_rank)) {
        notice(OUT_OF_MEMORY);
    } else if (timelines_load(&findings.of_threads, run) &&
               (!run_has_nccl(run) || nccl_timelines_load(&findings.of_nccl, run))) {
        report =
            find(&findings, run, &on_gpus) ? describe(run, &findings, options->has_heat_map) : NULL;
        if (!report)
            notice(OUT_OF_MEMORY);
    }
    timelines_free(&findings.of_threads);
    timelines_free(&findings.of_nccl);
    evidence_free(&findings.evidence);
    blame_free(&findings.blame);
    blame_free(&on_gpus);
    json_decref(findings.gpu);
    json_decref(findings.gpu_by_rank);
    return report;
}
