#include "report/site_report.h"

#include "base/files.h"
#include "report/flame.h"
#include "report/report_lines.h"
#include "trace/json_text/json_values.h"

#include <stdio.h>

enum {
    SITES_LISTED = 100,
    SITES_SHOWN = 3
};

/* The text leaves out a site with less of the run than this, which would show as 0%. */
#define LEAST_SHOWN_SHARE 0.005

static json_t *text_or_null(const char *text)
{
    return *text ? any_string(text) : json_null();
}

static json_t *share_or_null(int64_t part_ns, double whole_ns)
{
    return whole_ns > 0 ? json_real((double)part_ns / whole_ns) : json_null();
}

static json_t *describe(const struct site_cost *site, double run_ns, double calls_ns)
{
    const struct call_sums *sums = &site->sums;
    json_int_t total_ns = call_times_total_ns(&sums->times);

    return json_pack(
        "{so so so so sI sI so so sI sI sI sI so sI sI sI sI si}", "name", any_string(site->name),
        "function", text_or_null(site->function), "file", text_or_null(site->file), "line",
        known_or_null(site->line ? (int64_t)site->line : UNKNOWN), "count", (json_int_t)sums->count,
        "total_ns", total_ns, "run_share", share_or_null(total_ns, run_ns), "mpi_share",
        share_or_null(total_ns, calls_ns), "wait_ns", (json_int_t)sums->times.wait_ns,
        "transfer_ns", (json_int_t)sums->times.transfer_ns, "io_ns", (json_int_t)sums->times.io_ns,
        "unmatched_ns", (json_int_t)sums->times.unmatched_ns, "bytes",
        known_or_null(sums->has_bytes ? sums->bytes : UNKNOWN), "ranks", (json_int_t)sums->ranks,
        "rank_min_ns", (json_int_t)sums->least_ns, "rank_mean_ns", total_ns / sums->ranks,
        "rank_max_ns", (json_int_t)sums->most_ns, "max_rank", sums->most_rank);
}

json_t *with_sites(json_t *report, const struct run *run, const struct analysis *analysis)
{
    const struct site_costs *costs = &analysis->sites;
    double run_ns = (double)site_costs_judged_ns(costs, WHOLE_TRACE) * (double)run->ranks.count;
    double calls_ns = 0;
    json_t *table = json_array();

    for (size_t i = 0; i < costs->all.count; i++)
        calls_ns += (double)call_times_total_ns(&costs->all.items[i].sums.times);
    for (size_t i = 0; i < MIN(costs->all.count, SITES_LISTED); i++)
        table = with_item(table, describe(&costs->all.items[i], run_ns, calls_ns));
    report = with_field(report, "sites", table);
    return costs->has_paths ? with_field(report, "flame", flame_of(run, analysis)) : report;
}

static void print_site(const char *title, const json_t *site)
{
    const char *function = text_at(site, "function"), *file = text_at(site, "file");
    int64_t total_ns = integer_at(site, "total_ns");
    char place[160] = "";

    if (*file)
        snprintf(place, sizeof place, " (%.100s:%lld)", path_file_name(file),
                 (long long)integer_at(site, "line"));
    print_wrapped(title, "%3.0f%% of the run in %.100s%s%s%.200s (%s, %.0f%% waiting)",
                  100 * number_at(site, "run_share"), text_at(site, "name"), place,
                  *function ? " from " : "", function,
                  counted((uint64_t)integer_at(site, "count"), "call").text,
                  percent(integer_at(site, "wait_ns"), total_ns));
}

void sites_print(const json_t *report)
{
    const json_t *sites = json_object_get(report, "sites"), *site;

    for (size_t i = 0; i < SITES_SHOWN && (site = json_array_get(sites, i)); i++)
        if (number_at(site, "run_share") >= LEAST_SHOWN_SHARE)
            print_site(i ? "" : "call sites", site);
}
