/* Runs of several sizes on the terminal, with a column for each. */
#include "compare/figures.h"
#include "compare/scaling.h"
#include "report/report_lines.h"
#include "terminal/printing.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define TITLE_FORMAT "%-27s"
#define CELL_FORMAT " %9s"

static const struct line {
    const char *title, *key;
    enum {
        TIME,
        RATIO,
        EFFICIENCY
    } kind;
    bool is_rare; /* it is left out unless some run has it */
} lines[] = {{"elapsed", "elapsed_ns", TIME, false},
             {"  compute", "compute_ns", TIME, false},
             {"  waiting", "wait_ns", TIME, false},
             {"  transfer", "transfer_ns", TIME, false},
             {"  I/O", "io_ns", TIME, true},
             {"  unmatched", "unmatched_ns", TIME, true},
             {"speed-up", "speedup", RATIO, false},
             {"  of an ideal", "ideal_speedup", RATIO, false},
             {"scaling efficiency", "scaling", EFFICIENCY, false},
             {"global efficiency", "global", EFFICIENCY, false},
             {"  parallel efficiency", "parallel", EFFICIENCY, false},
             {"    load balance", "load_balance", EFFICIENCY, false},
             {"    serialisation", "serialisation", EFFICIENCY, false},
             {"    transfer", "transfer", EFFICIENCY, false},
             {"  computation scalability", "computation_scalability", EFFICIENCY, false},
             {"OpenMP efficiency", "openmp", EFFICIENCY, true}};

static double figure_of(const struct line *line, const json_t *run)
{
    return figure_at(line->kind == EFFICIENCY ? json_object_get(run, "efficiency") : run,
                     line->key);
}

static void print_figures(const struct line *line, const json_t *runs)
{
    bool is_shown = !line->is_rare, needs_share = strcmp(line->key, "unmatched_ns") == 0;

    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);

        is_shown |=
            figure_of(line, run) > (needs_share ? NOTABLE_SHARE * number_at(run, "elapsed_ns") : 0);
    }
    if (!is_shown)
        return;
    printf(TITLE_FORMAT, line->title);
    for (size_t i = 0; i < json_array_size(runs); i++) {
        double figure = figure_of(line, json_array_get(runs, i));
        struct text cell = time_text(figure);

        if (line->kind != TIME && isfinite(figure))
            snprintf(cell.text, sizeof cell.text, "%.2f", figure);
        printf(CELL_FORMAT, cell.text);
    }
    putchar('\n');
}

static void print_sizes(const json_t *runs)
{
    for (size_t i = 0; i < json_array_size(runs); i++)
        printf(CELL_FORMAT,
               grouped((uint64_t)integer_at(json_array_get(runs, i), "world_size")).text);
}

static void print_region(const json_t *region)
{
    const json_t *times = json_object_get(region, "times_ns");

    for (size_t i = 0; i < json_array_size(times); i++) {
        const json_t *time = json_array_get(times, i);

        printf(CELL_FORMAT, json_is_null(time) ? "-" : time_text(json_number_value(time)).text);
    }
    print_line(" %10s %10s  %.400s", change_text(figure_at(region, "lost_ns")).text,
               change_text(figure_at(region, "lost_on_path_ns")).text, text_at(region, "name"));
}

static void print_regions(const json_t *scaling, size_t limit)
{
    const json_t *regions = json_object_get(scaling, "regions");
    const json_t *runs = json_object_get(scaling, "runs");
    const json_t *largest = json_array_get(runs, (size_t)integer_at(scaling, "largest"));
    const json_t *base = json_array_get(runs, (size_t)integer_at(scaling, "region_base"));
    double least_ns = NOTABLE_SHARE * number_at(largest, "elapsed_ns");
    size_t shown = 0;

    for (; shown < MIN(json_array_size(regions), limit); shown++) {
        const json_t *region = json_array_get(regions, shown);

        if (MAX(number_at(region, "lost_ns"), number_at(region, "lost_on_path_ns")) < least_ns)
            break;
        if (!shown) {
            printf("\nWhat stops scaling: a rank's time at each size, and its excess over the "
                   "ideal from %lld to %s:\n",
                   (long long)integer_at(base, "world_size"),
                   counted((uint64_t)integer_at(largest, "world_size"), "rank").text);
            print_sizes(runs);
            printf(" %10s %10s  region or call\n", "lost", "on path");
        }
        print_region(region);
    }
    if (!shown && json_is_array(regions))
        puts("\nNo region or call loses a thousandth of the largest run.");
    else if (!shown && integer_at(scaling, "base") != integer_at(scaling, "largest"))
        puts("\nRegions were not measured, since a run has no communication.");
}

void scaling_print(const json_t *scaling, size_t region_limit)
{
    const json_t *runs = json_object_get(scaling, "runs");
    const json_t *notes = json_object_get(scaling, "notes");

    print_wrapped(NULL, "%s", text_at(scaling, "text"));
    puts(strcmp(text_at(scaling, "assumed"), "weak") == 0
             ? "Weak scaling is assumed: the problem grows with the ranks."
             : "Strong scaling is assumed: all runs solve the same problem. If it grows, add "
               "--weak.");
    printf("\n" TITLE_FORMAT, "ranks");
    print_sizes(runs);
    putchar('\n');
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        print_figures(&lines[i], runs);
    putchar('\n');
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);

        print_line("%s: %s", counted((uint64_t)integer_at(run, "world_size"), "rank").text,
                   text_at(run, "input"));
    }
    for (size_t i = 0; i < json_array_size(notes); i++)
        print_wrapped(NULL, "%s", json_string_value(json_array_get(notes, i)));
    print_regions(scaling, region_limit);
}
