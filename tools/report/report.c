#include "report/report.h"

#include "analysis/waits/waits.h"
#include "query/analysis_threads.h"
#include "report/gpu_report.h"
#include "report/io_report.h"
#include "report/openmp_report.h"
#include "report/sampled_reasons.h"
#include "report/site_report.h"
#include "report/tables.h"
#include "trace/json_text/json_values.h"
#include "verdict/reservations.h"
#include "verdict/unseen_threads.h"
#include "verdict/verdict.h"
#include "verdict/whole_run_history.h"

#include <math.h>
#include <string.h>

enum {
    PATH_REGIONS_LISTED = 50
};

static json_t *table_of_states(const struct evidence *evidence)
{
    json_t *table = json_array();

    for (enum wait_state state = 0; state < WAIT_STATE_COUNT; state++)
        if (evidence->states[state].count)
            table =
                with_item(table, json_pack("{ss sI sI}", "state", wait_state_name(state), "count",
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

    return COMPARE(b->total.path_ns, a->total.path_ns) ?: strcmp(a->name, b->name) ?: COMPARE(a->total.work_ns, b->total.work_ns);
}

static json_t *critical_path_of(const struct analysis *analysis)
{
    const struct regions *regions = &analysis->regions;
    int64_t length_ns = 0, ranks = (int64_t)analysis->evidence.ranks_with_timelines;

    if (!analysis->blame.has_communication)
        return json_null();
    struct path_region *sorted = calloc(regions->kinds.count, sizeof *sorted);
    if (!sorted)
        return NULL;
    json_t *table = json_array();
    for (size_t i = 0; i < regions->kinds.count; i++) {
        sorted[i] =
            (struct path_region){region_name(regions, (uint32_t)i), analysis->evidence.regions[i]};
        length_ns += sorted[i].total.path_ns;
    }
    qsort(sorted, regions->kinds.count, sizeof *sorted, compare_path_regions);
    for (size_t i = 0;
         i < MIN(regions->kinds.count, PATH_REGIONS_LISTED) && sorted[i].total.path_ns; i++)
        table = with_item(
            table, json_pack("{so sI sI}", "region", any_string(sorted[i].name), "path_ns",
                             (json_int_t)sorted[i].total.path_ns, "imbalance_ns",
                             (json_int_t)MAX(
                                 sorted[i].total.path_ns - sorted[i].total.work_ns / ranks, 0)));
    free(sorted);
    return json_pack("{sI so}", "length_ns", (json_int_t)length_ns, "regions", table);
}

static json_t *with_volume(json_t *row, uint64_t messages, uint64_t bytes)
{
    row = with_field(row, "messages", json_integer((json_int_t)messages));
    return with_field(row, "bytes", json_integer((json_int_t)(bytes & INT64_MAX)));
}

static json_t *with_totals(json_t *report, struct totals *totals)
{
    json_t *sizes = json_array(), *matrix = json_array();

    for (size_t i = 0; i < totals->by_size.all.count; i++) {
        const struct volume *size = &totals->by_size.all.items[i];

        sizes = with_item(sizes, with_volume(json_pack("{sI}", "from_bytes", (json_int_t)size->key),
                                             size->messages, size->bytes));
    }
    for (size_t i = 0; i < totals->pairs.count; i++) {
        const struct pair_volume *pair = &totals->pairs.items[i];

        matrix = with_item(
            matrix, with_volume(json_pack("{si si}", "from", pair->sender, "to", pair->receiver),
                                pair->messages, pair->bytes));
    }
    report = with_field(report, "steps", steps_describe(&totals->steps));
    return with_field(with_field(report, "message_sizes", sizes), "matrix", matrix);
}

static json_t *with_period(json_t *object, struct period period, const char *from, const char *to)
{
    return with_field(with_field(object, from, json_integer(period.from_ns)), to,
                      json_integer(period.to_ns));
}

static json_t *table_of_phases(const struct analysis *analysis)
{
    const struct phases *phases = &analysis->diagnosis.phases;
    json_t *table = json_array();

    for (size_t i = 0; i < phases->all.count; i++) {
        const struct phase *phase = &phases->all.items[i];
        json_t *row = json_pack("{sI so}", "iterations", (json_int_t)phase->iterations, "region",
                                phase->region == NO_REGION
                                    ? json_null()
                                    : any_string(region_name(&analysis->regions, phase->region)));

        table = with_item(
            table, with_period(row, left_out_restore(&analysis->blame.left_out, phase->period),
                               "from_ns", "to_ns"));
    }
    return table;
}

/* Where the report cannot tell who waits for whom, a replay would be as wrong as a verdict. */
static json_t *table_of_what_ifs(const struct analysis *analysis, const struct what_ifs *what_ifs,
                                 bool is_known)
{
    json_t *table = json_array();

    for (size_t i = 0; i < what_ifs->count; i++) {
        double length_ns = MIN(analysis->diagnosis.what_if_ns[i], 0x1p62);

        table = with_item(
            table,
            json_pack("{so so so}", "change", any_string(what_ifs->all[i].text), "elapsed_ns",
                      is_known ? json_integer(llround(length_ns)) : json_null(), "saving",
                      is_known ? json_real(1 - length_ns / (double)analysis->blame.elapsed_ns)
                               : json_null()));
    }
    return table;
}

static json_t *describe(const struct run *run, struct analysis *analysis,
                        const struct report_options *options)
{
    const struct process *first = run->ranks.items[0].process;
    const struct blame *blame = &analysis->blame;
    struct rank_account all = blame_total(blame);
    json_t *report = verdict_of(analysis);
    bool can_replay = analysis->diagnosis.is_made &&
                      (run->world_size == 1 ||
                       strcmp(text_at(json_object_get(report, "verdict"), "kind"), "unknown") != 0);

    if (json_object_update_new(
            report,
            json_pack("{so so si sI sI so so so}", "id", any_string(first->id), "program",
                      any_string(first->program), "world_size", run->world_size, "elapsed_ns",
                      (json_int_t)blame->elapsed_ns, "paused_ns",
                      (json_int_t)blame->left_out.paused_ns, "clock_error_ns",
                      known_or_null(run->clock_error_ns), "unproven_wait_ns",
                      waiting_or_null(blame, analysis->evidence.unproven_ns), "unexplained_wait_ns",
                      waiting_or_null(blame, MAX(all.wait_ns - all.caused_wait_ns, 0)))) != 0)
        report = with_field(report, "id", NULL);
    report = with_period(report, blame_period(blame), "start_ns", "end_ns");
    report =
        with_field(with_account(report, &all, blame), "efficiency",
                   efficiencies_of(run, analysis, can_replay ? analysis->diagnosis.ideal_ns : -1));
    report = with_field(report, "phases", table_of_phases(analysis));
    report = with_field(report, "what_if",
                        table_of_what_ifs(analysis, &options->analysis.what_ifs, can_replay));
    report = with_field(report, "wait_states", table_of_states(&analysis->evidence));
    report = with_field(report, "causes", table_of_causes(run, blame));
    report = with_field(report, "critical_path", critical_path_of(analysis));
    report = with_field(report, "groups", table_of_groups(run, blame));
    report = with_field(
        report, "ranks",
        table_of_ranks(run, blame, blame->has_communication ? analysis->evidence.path_ns : NULL));
    report = with_gpu(with_totals(report, &analysis->totals), &analysis->gpu, blame);
    report = with_reservations(with_sampled_reasons(report, run, blame), analysis);
    report = with_whole_run(report, blame, options->has_heat_map);
    report = with_openmp(with_io(with_sites(report, run, analysis), run, analysis), run, analysis);
    report = with_unseen_threads(report, blame);
    report = options->extend ? options->extend(report, analysis) : report;
    return options->has_heat_map ? with_field(report, "heat", heat_map_of(run, blame)) : report;
}

int64_t report_total_ns(const json_t *report)
{
    return integer_at(report, "compute_ns") + integer_at(report, "transfer_ns") +
           integer_at(report, "wait_ns") + integer_at(report, "io_ns") +
           integer_at(report, "unmatched_ns");
}

static void warn_of_untimed(const struct nccl_counts *nccl)
{
    int64_t all = nccl->timed + nccl->untimed;

    if (nccl->untimed > all / 10)
        notice("%lld of %lld NCCL operations have no GPU time, so the report misses their waiting. "
               "The trace marks them enqueue_only",
               (long long)nccl->untimed, (long long)all);
}

static bool names_regions(const struct analysis *analysis, const struct what_ifs *what_ifs)
{
    for (size_t i = 0; analysis->diagnosis.is_made && i < what_ifs->count; i++)
        if (analysis->diagnosis.what_if_ns[i] < 0) {
            notice("--what-if '%s' names no region that those ranks spend time in; the report's "
                   "causes "
                   "and critical path have the names",
                   what_ifs->all[i].text);
            return false;
        }
    return true;
}

json_t *report_make(const struct run *run, const struct report_options *options)
{
    struct analysis_options chosen = options->analysis;
    analyser *analyse = options->analyse ?: analyse_on_threads;
    struct analysis analysis;
    json_t *report = NULL;

    chosen.wants_call_paths = options->has_heat_map;
    if (options->frames.is_given &&
        !frames_narrow(&chosen.judged, run, options->frames, chosen.patterns, analyse))
        return NULL;
    if (analyse(&analysis, run, &chosen) && names_regions(&analysis, &chosen.what_ifs)) {
        bool is_narrowed = chosen.judged.from_ns != INT64_MIN || chosen.judged.to_ns != INT64_MAX;

        warn_of_untimed(&analysis.nccl);
        if (is_narrowed && !analysis.blame.elapsed_ns && !analysis.blame.left_out.paused_ns)
            notice("none of the run lies in that part; without --from, --to and --frame, the "
                   "report gives the run's times");
        else if (!(report = describe(run, &analysis, options)))
            notice(OUT_OF_MEMORY);
    }
    analysis_free(&analysis);
    return report;
}
