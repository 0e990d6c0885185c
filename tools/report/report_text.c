/* The report on one screen. */
#include "base/notice.h"
#include "base/wording.h"
#include "report/gpu_report.h"
#include "report/io_report.h"
#include "report/openmp_report.h"
#include "report/report.h"
#include "report/report_lines.h"
#include "report/site_report.h"
#include "trace/json_text/json_values.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    RANKS_SHOWN = 8,
    ITEMS_SHOWN = 3,
    PHASES_SHOWN = 5,
    FINDINGS_SHOWN = 5,
    FUNCTIONS_SHOWN = 4
};

/* The item with the highest value that comes after `above` in that order, or NULL. */
static const json_t *next_highest(const json_t *list, const char *key, const json_t *above)
{
    const json_t *highest = NULL;
    bool is_past_above = false;

    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        int order = above ? COMPARE(integer_at(item, key), integer_at(above, key)) : -1;

        if ((order < 0 || (order == 0 && is_past_above)) &&
            (!highest || integer_at(item, key) > integer_at(highest, key)))
            highest = item;
        is_past_above |= item == above;
    }
    return highest;
}

/* Adds an item to a list that has commas between them. */
PRINTF_LIKE(2) static void add_item(char list[ERROR_SIZE], const char *format, ...)
{
    size_t length = strlen(list);
    va_list arguments;

    if (length && length + 3 < ERROR_SIZE)
        length = (size_t)(stpcpy(list + length, ", ") - list);
    va_start(arguments, format);
    vsnprintf(list + length, ERROR_SIZE - length, format, arguments);
    va_end(arguments);
}

/* With as many digits as --from and --to need to pick the period out. */
static struct text period_at(const json_t *object, const char *from, const char *to)
{
    double from_ms = number_at(object, from) / 1e6, to_ms = number_at(object, to) / 1e6;
    double unit_ms = to_ms < 1000 ? 1 : 1000;
    int digits = (int)MIN(MAX(2 - floor(log10(MAX(to_ms - from_ms, 1e-6) / unit_ms)), 0), 9);
    struct text said;

    snprintf(said.text, sizeof said.text, "%.*f to %.*f %s", digits, from_ms / unit_ms, digits,
             to_ms / unit_ms, unit_ms > 1 ? "s" : "ms");
    return said;
}

static void print_time(const json_t *report)
{
    static const char *const parts[][2] = {{"compute_ns", "computing"},
                                           {"transfer_ns", "in transfer"},
                                           {"wait_ns", "waiting"},
                                           {"io_ns", "in I/O"},
                                           {"unmatched_ns", "unmatched"}};
    int64_t all_ns = report_total_ns(report);
    double starved = percent(integer_at(report, "starved_ns"), all_ns);
    char list[ERROR_SIZE] = "";

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (i < 3 || percent(integer_at(report, parts[i][0]), all_ns) >= 0.5)
            add_item(list, "%.0f%% %s", percent(integer_at(report, parts[i][0]), all_ns),
                     parts[i][1]);
    if (starved >= 0.5)
        print_wrapped("time", "%s; %.0f%% is time without a CPU, outside waiting", list, starved);
    else
        print_wrapped("time", "%s", list);
}

static void print_efficiency(const json_t *efficiency)
{
    char whole[64] = "unknown; between the ranks,", threads[32] = "";

    if (json_is_real(json_object_get(efficiency, "parallel")))
        snprintf(whole, sizeof whole, "%.2f =", number_at(efficiency, "parallel"));
    if (json_is_real(json_object_get(efficiency, "openmp")))
        snprintf(threads, sizeof threads, " x OpenMP %.2f", number_at(efficiency, "openmp"));
    if (json_is_real(json_object_get(efficiency, "transfer")))
        print_wrapped("efficiency", "%s load balance %.2f x serialisation %.2f x transfer %.2f%s",
                      whole, number_at(efficiency, "load_balance"),
                      number_at(efficiency, "serialisation"), number_at(efficiency, "transfer"),
                      threads);
    else
        print_wrapped("efficiency", "%s load balance %.2f x communication %.2f%s", whole,
                      number_at(efficiency, "load_balance"), number_at(efficiency, "communication"),
                      threads);
}

static void print_phases(const json_t *report)
{
    const json_t *phases = json_object_get(report, "phases");
    size_t count = json_array_size(phases);
    char list[ERROR_SIZE] = "";

    for (size_t i = 0; i < MIN(count, PHASES_SHOWN); i++) {
        const json_t *phase = json_array_get(phases, i);
        int64_t iterations = integer_at(phase, "iterations");

        if (iterations > 1 || count > 1)
            add_item(list, "%s (%s)", period_at(phase, "from_ns", "to_ns").text,
                     iterations > 1 ? counted((uint64_t)iterations, "iteration").text : "once");
    }
    if (count > PHASES_SHOWN)
        add_item(list, "and %zu more", count - PHASES_SHOWN);
    if (count > 1 || !json_is_object(json_object_get(report, "steps")))
        print_wrapped("phases", "%s", list);
}

static void print_overview(const json_t *report)
{
    const json_t *efficiency = json_object_get(report, "efficiency");
    const json_t *steps = json_object_get(report, "steps");
    bool knows_error = json_is_integer(json_object_get(report, "clock_error_ns"));

    print_wrapped("run", "%s, %s, from %s; clock error %s",
                  counted(json_array_size(json_object_get(report, "ranks")), "rank").text,
                  time_at(report, "elapsed_ns").text, period_at(report, "start_ns", "end_ns").text,
                  knows_error ? time_at(report, "clock_error_ns").text
                              : "unknown, so short waits may be wrong");
    if (json_is_real(json_object_get(efficiency, "load_balance"))) {
        print_time(report);
        print_efficiency(efficiency);
    }
    print_phases(report);
    if (json_is_object(steps))
        print_wrapped("steps", "%lld of `%.40s`: median %s, from %s to %s (number %lld)",
                      (long long)integer_at(steps, "count"), text_at(steps, "name"),
                      time_at(steps, "median_ns").text, time_at(steps, "min_ns").text,
                      time_at(steps, "max_ns").text, (long long)integer_at(steps, "slowest"));
}

/* Up to where a finding names its region, or its figures. */
static size_t opening_length(const char *text)
{
    const char *in = strstr(text, ", in `"), *between = strstr(text, ", between ");

    return in || between ? (size_t)((in ?: between) - text) : strcspn(text, ":;");
}

/* A single finding is the verdict. One that the verdict has said is named only by its start. */
static void print_findings(const json_t *findings, const char *verdict)
{
    size_t count = json_array_size(findings);

    for (size_t i = 0; count > 1 && i < MIN(count, FINDINGS_SHOWN); i++) {
        const json_t *finding = json_array_get(findings, i);
        const char *text = text_at(finding, "text"), *function = text_at(finding, "function");
        bool is_said = *text && strstr(verdict, text + 1);

        print_wrapped(i ? "" : "findings", "%s: %.*s%s%s%.200s%s",
                      period_at(finding, "from_ns", "to_ns").text,
                      (int)(is_said ? opening_length(text) : strlen(text)), text,
                      is_said ? ", as above" : "", *function ? "; samples point to `" : "",
                      function, *function ? "`" : "");
    }
    if (count > FINDINGS_SHOWN)
        print_wrapped("", "and %zu more; --json and --html have all", count - FINDINGS_SHOWN);
}

static void print_what_ifs(const json_t *what_ifs)
{
    for (size_t i = 0; i < json_array_size(what_ifs); i++) {
        const json_t *what_if = json_array_get(what_ifs, i);
        double saving = number_at(what_if, "saving");

        if (json_is_real(json_object_get(what_if, "saving")))
            print_wrapped(i ? "" : "what if", "%.300s: the run would take %s, %.0f%% %s",
                          text_at(what_if, "change"), time_at(what_if, "elapsed_ns").text,
                          100 * fabs(saving), saving > -0.005 ? "less" : "more");
        else
            print_wrapped(i ? "" : "what if", "%.300s: -", text_at(what_if, "change"));
    }
}

static void print_ranks(const json_t *ranks)
{
    const json_t *shown[RANKS_SHOWN];
    int label_width = 5, host_width = 4;
    size_t count = 0;

    for (const json_t *rank = NULL;
         count < RANKS_SHOWN && (rank = next_highest(ranks, "caused_wait_ns", rank));) {
        shown[count++] = rank;
        label_width = MAX(label_width, (int)strlen(text_at(rank, "label")));
        host_width = MAX(host_width, (int)strnlen(text_at(rank, "host"), 16));
    }
    printf("\n%5s  %-*s  %-*s %9s %9s %9s %11s %9s\n", "rank", label_width, "label", host_width,
           "host", "compute", "transfer", "waiting", "caused wait", "vs peers");
    for (size_t i = 0; i < count; i++) {
        int64_t excess_ns = integer_at(shown[i], "excess_ns");
        char host[17], excess[16];

        snprintf(host, sizeof host, "%s", text_at(shown[i], "host"));
        make_printable(host);
        snprintf(excess, sizeof excess, "%c%.12s", excess_ns < 0 ? '-' : '+',
                 duration((uint64_t)llabs(excess_ns)).text);
        printf("%5lld  %-*s  %-*s %9s %9s %9s %11s %9s\n", (long long)integer_at(shown[i], "rank"),
               label_width, text_at(shown[i], "label"), host_width, host,
               time_at(shown[i], "compute_ns").text, time_at(shown[i], "transfer_ns").text,
               time_at(shown[i], "wait_ns").text, time_at(shown[i], "caused_wait_ns").text, excess);
    }
    if (count < json_array_size(ranks))
        printf("  and %zu more that cause no more waiting; --json and --html have all\n",
               json_array_size(ranks) - count);
    putchar('\n');
}

static void print_waits(const json_t *report)
{
    const json_t *states = json_object_get(report, "wait_states"), *item = NULL;
    const json_t *causes = json_object_get(report, "causes");
    const json_t *path = json_object_get(report, "critical_path");
    int64_t waiting_ns = integer_at(report, "wait_ns");
    char list[ERROR_SIZE] = "";

    while ((item = next_highest(states, "wait_ns", item)) &&
           integer_at(item, "wait_ns") > waiting_ns / 200)
        add_item(list, "%s %.0f%%", text_at(item, "state"),
                 percent(integer_at(item, "wait_ns"), waiting_ns));
    for (char *at = list; (at = strchr(at, '_'));)
        *at = ' ';
    print_wrapped("waiting at", "%s", list);
    for (size_t i = 0; i < ITEMS_SHOWN && (item = json_array_get(causes, i)); i++) {
        int64_t caused_ns = integer_at(item, "caused_wait_ns");

        if (caused_ns > waiting_ns / 200)
            print_wrapped(
                i ? "" : "caused by", "%3.0f%% rank %lld: %.300s (%.0f%% of it through others)",
                percent(caused_ns, waiting_ns), (long long)integer_at(item, "rank"),
                text_at(item, "region"), percent(integer_at(item, "knock_on_ns"), caused_ns));
    }
    for (size_t i = 0;
         i < ITEMS_SHOWN && (item = json_array_get(json_object_get(path, "regions"), i)); i++)
        print_wrapped(i ? "" : "critical path", "%3.0f%% %.300s (%s over the mean rank)",
                      percent(integer_at(item, "path_ns"), integer_at(path, "length_ns")),
                      text_at(item, "region"), time_at(item, "imbalance_ns").text);
}

/* For each axis, the coordinate that causes the most waiting. */
static void print_groups(const json_t *report)
{
    const json_t *groups = json_object_get(report, "groups");
    char list[ERROR_SIZE] = "";

    for (size_t first = 0, end; first < json_array_size(groups); first = end) {
        const json_t *worst = json_array_get(groups, first), *group;

        for (end = first; (group = json_array_get(groups, end)) &&
                          strcmp(text_at(group, "axis"), text_at(worst, "axis")) == 0;
             end++)
            if (integer_at(group, "caused_wait_ns") > integer_at(worst, "caused_wait_ns"))
                worst = group;
        if (end - first > 1 && integer_at(worst, "caused_wait_ns"))
            add_item(list, "%s %lld (of %zu) causes %.0f%%", text_at(worst, "axis"),
                     (long long)integer_at(worst, "coordinate"), end - first,
                     percent(integer_at(worst, "caused_wait_ns"), integer_at(report, "wait_ns")));
    }
    print_wrapped("groups", "%s", list);
}

static void print_messages(const json_t *report)
{
    const json_t *matrix = json_object_get(report, "matrix");
    const json_t *pair = next_highest(matrix, "bytes", NULL);
    const json_t *size = next_highest(json_object_get(report, "message_sizes"), "messages", NULL);
    uint64_t messages = 0, bytes = 0;

    if (!pair)
        return;
    for (size_t i = 0; i < json_array_size(matrix); i++) {
        messages += (uint64_t)integer_at(json_array_get(matrix, i), "messages");
        bytes += (uint64_t)integer_at(json_array_get(matrix, i), "bytes");
    }
    print_wrapped("traffic", "%s, %s; usual size %s+; busiest pair %s, from %lld to %lld",
                  counted(messages, "message").text, byte_size(bytes).text,
                  byte_size((uint64_t)integer_at(size, "from_bytes")).text,
                  byte_size((uint64_t)integer_at(pair, "bytes")).text,
                  (long long)integer_at(pair, "from"), (long long)integer_at(pair, "to"));
}

static void print_samples(const json_t *report)
{
    const json_t *functions = json_object_get(json_object_get(report, "samples"), "functions");
    const json_t *item;

    for (size_t i = 0; i < FUNCTIONS_SHOWN && (item = json_array_get(functions, i)); i++)
        print_wrapped(i ? "" : "samples", "+%s in %.48s (%s; peers %s)",
                      time_at(item, "extra_ns").text, text_at(item, "name"),
                      time_at(item, "culprit_ns").text, time_at(item, "peer_ns").text);
}

/* Each sentence starts a line, so that a reservation is not overlooked. */
static void print_verdict(const char *text)
{
    for (const char *end; (end = strstr(text, ". ")); text = end + 2)
        print_wrapped(NULL, "%.*s.", (int)(end - text), text);
    print_wrapped(NULL, "%s.", text);
}

static void print_whole_run(const json_t *whole_run)
{
    const json_t *ranks = json_object_get(whole_run, "ranks"), *rank = NULL;

    if (!ranks)
        return;
    printf("The figures above and below come from the kept events. These cover the whole run of "
           "%s:\n%5s  %9s %9s\n",
           time_at(whole_run, "elapsed_ns").text, "rank", "compute", "MPI");
    for (size_t i = 0; i < RANKS_SHOWN && (rank = next_highest(ranks, "compute_ns", rank)); i++)
        printf("%5lld  %9s %9s\n", (long long)integer_at(rank, "rank"),
               time_at(rank, "compute_ns").text, time_at(rank, "mpi_ns").text);
    if (json_array_size(ranks) > RANKS_SHOWN)
        printf("  and %zu more that compute no longer\n", json_array_size(ranks) - RANKS_SHOWN);
    putchar('\n');
}

void report_print(const json_t *report)
{
    print_verdict(text_at(json_object_get(report, "verdict"), "text"));
    putchar('\n');
    print_findings(json_object_get(report, "findings"),
                   text_at(json_object_get(report, "verdict"), "text"));
    print_what_ifs(json_object_get(report, "what_if"));
    print_overview(report);
    print_ranks(json_object_get(report, "ranks"));
    print_whole_run(json_object_get(report, "whole_run"));
    print_waits(report);
    sites_print(report);
    io_print(report);
    openmp_print(report);
    print_samples(report);
    print_groups(report);
    print_messages(report);
    gpu_print(report);
}
