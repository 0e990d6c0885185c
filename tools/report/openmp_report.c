#include "report/openmp_report.h"

#include "base/files.h"
#include "report/openmp_summary.h"
#include "report/report_lines.h"
#include "trace/json_text/json_values.h"
#include "verdict/verdict.h"

#include <stdio.h>
#include <string.h>

/* Shares of the threads' time. */
#define NOTABLE_IDLENESS 0.1
#define LEAST_SAID 0.005

enum {
    REGIONS_SHOWN = 3
};

struct phrase {
    char text[768];
};

static double share_of(const json_t *openmp, const json_t *part, const char *key)
{
    return number_at(part, key) /
           MAX(number_at(openmp, "work_ns") + number_at(openmp, "idle_ns"), 1);
}

static struct phrase region_named(const json_t *region)
{
    const char *function = text_at(region, "function"), *file = text_at(region, "file");
    struct phrase name;

    if (*file)
        snprintf(name.text, sizeof name.text, "%.200s (%.200s:%lld)", function,
                 path_file_name(file), (long long)integer_at(region, "line"));
    else
        snprintf(name.text, sizeof name.text, "%.200s", *function ? function : "(unknown)");
    return name;
}

struct idleness {
    double share;
    const char *text;
};

static int compare_idleness(const void *left, const void *right)
{
    const struct idleness *a = left, *b = right;

    return COMPARE(b->share, a->share) ?: strcmp(a->text, b->text);
}

/* The largest first. */
static struct phrase causes_of_idleness(const json_t *openmp)
{
    double uneven = share_of(openmp, openmp, "imbalance_ns");
    struct idleness causes[] = {
        {share_of(openmp, openmp, "serial_idle_ns"), "while one runs serial code"},
        {uneven, "from uneven work in regions"},
        {share_of(openmp, openmp, "wait_ns") - uneven, "at barriers or starting up"},
        {share_of(openmp, openmp, "lock_wait_ns"), "waiting for locks"},
        {share_of(openmp, openmp, "unused_ns"), "left out of teams"}};
    struct phrase list = {""};

    qsort(causes, COUNT_OF(causes), sizeof *causes, compare_idleness);
    for (size_t i = 0, length = 0; i < COUNT_OF(causes); i++)
        if (causes[i].share >= LEAST_SAID)
            length += (size_t)snprintf(list.text + length, sizeof list.text - length, "%s%.0f%% %s",
                                       length ? ", " : "", 100 * causes[i].share, causes[i].text);
    return list;
}

static struct phrase say_idleness(const json_t *openmp)
{
    const json_t *worst = json_array_get(json_object_get(openmp, "regions"), 0);
    double idle = share_of(openmp, openmp, "idle_ns"),
           in_worst = share_of(openmp, worst, "idle_ns");
    struct phrase said;
    int length =
        snprintf(said.text, sizeof said.text, "threads are idle %.0f%% of the time: %.250s",
                 100 * idle, causes_of_idleness(openmp).text);

    if (in_worst >= idle / 4)
        snprintf(said.text + length, sizeof said.text - (size_t)length,
                 "; the region `%.430s` accounts for %.0f%%", region_named(worst).text,
                 100 * in_worst);
    return said;
}

/* Where the ranks are not at fault, the threads are the news. */
static bool tell_of_idleness(json_t *report, const json_t *openmp)
{
    json_t *verdict = json_object_get(report, "verdict");
    const char *text = text_at(verdict, "text");

    if (share_of(openmp, openmp, "idle_ns") < NOTABLE_IDLENESS)
        return true;
    if (verdict_is(verdict, "balanced"))
        return verdict_reword(verdict, "", say_idleness(openmp).text, "between its ranks, ", text);
    if (verdict_is(verdict, "unknown") && integer_at(report, "world_size") == 1)
        return verdict_reword(verdict, "", say_idleness(openmp).text, "", text);
    return verdict_reword(verdict, "", text, "", say_idleness(openmp).text);
}

/* POP's efficiency of a hybrid run is the product of those of MPI and of OpenMP. */
static bool add_efficiency(json_t *report, json_t *of_threads)
{
    json_t *efficiency = json_object_get(report, "efficiency");

    if (!json_is_object(efficiency))
        return json_object_set_new(report, "efficiency",
                                   json_pack("{sn sn sn sn sn sO}", "load_balance", "communication",
                                             "parallel", "serialisation", "transfer", "openmp",
                                             of_threads)) == 0;
    json_t *parallel = json_object_get(efficiency, "parallel");

    if (json_is_real(parallel) && json_is_real(of_threads))
        json_real_set(parallel, json_real_value(parallel) * json_real_value(of_threads));
    return json_object_set(efficiency, "openmp", of_threads) == 0;
}

json_t *with_openmp(json_t *report, const struct run *run, const struct analysis *analysis)
{
    report = with_field(report, "openmp", report ? openmp_summary(run, &analysis->blame) : NULL);
    const json_t *openmp = json_object_get(report, "openmp");

    if (json_is_object(openmp) && !(add_efficiency(report, json_object_get(openmp, "efficiency")) &&
                                    tell_of_idleness(report, openmp)))
        return with_field(report, "openmp", NULL);
    return report;
}

void openmp_print(const json_t *report)
{
    const json_t *openmp = json_object_get(report, "openmp"), *region;
    const json_t *regions = json_object_get(openmp, "regions");

    if (!json_is_object(openmp))
        return;
    struct phrase causes = causes_of_idleness(openmp);
    print_wrapped("OpenMP", "efficiency %.2f with %s a rank%s%s", number_at(openmp, "efficiency"),
                  counted((uint64_t)integer_at(openmp, "threads"), "thread").text,
                  *causes.text ? "; idle " : "", causes.text);
    for (size_t i = 0; i < REGIONS_SHOWN && (region = json_array_get(regions, i)); i++)
        if (!i || share_of(openmp, region, "idle_ns") >= LEAST_SAID)
            print_wrapped(i ? "" : "idle in", "%3.0f%% %s: efficiency %.2f; %s in %s",
                          100 * share_of(openmp, region, "idle_ns"), region_named(region).text,
                          number_at(region, "efficiency"), time_at(region, "total_ns").text,
                          counted((uint64_t)integer_at(region, "count"), "run").text);
}
