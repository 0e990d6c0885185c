#include "compare/scaling.h"

#include "compare/figures.h"
#include "compare/pairing.h"
#include "query/sentence.h"

#include <math.h>
#include <string.h>

/* A factor that has fallen by less than this is not worth naming. */
#define NOTABLE_FALL 0.98
/* Two runs divide their time alike if no more of it than this lies in regions of only one. */
#define MOST_UNPAIRED_SHARE 0.25
#define UNPAIRED_NAME "work between calls that only one of the two sizes makes"

struct series {
    const struct run_summary *runs;
    size_t count;
    bool is_weak;
    /* The smallest and the largest of the runs that can be compared, or NULL. */
    const struct run_summary *base, *largest;
};

static double size_of(const struct run_summary *run)
{
    return number_at(run->run, "world_size");
}

/* Runs of one size keep their order. */
static void sort_by_size(struct run_summary *runs, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct run_summary moved = runs[i];
        size_t at = i;

        for (; at && size_of(&runs[at - 1]) > size_of(&moved); at--)
            runs[at] = runs[at - 1];
        runs[at] = moved;
    }
}

/* Profiles are as long as their windows were. */
static bool has_other_window(const struct series *series, const struct run_summary *run)
{
    return run->is_profile && summaries_differ_in_steps(series->base, run);
}

static bool shows_two_runs(const struct series *series)
{
    return series->base && series->largest && series->base != series->largest;
}

static bool is_comparable(const struct series *series, const struct run_summary *run)
{
    return series->base && summary_is_whole(run) && !has_other_window(series, run);
}

/* What would be left of a time of the base, if the run scaled perfectly. */
static double ideal_share(const struct series *series, const struct run_summary *run)
{
    return series->is_weak ? 1 : size_of(series->base) / size_of(run);
}

static double ideal_over_actual(const struct series *series, const struct run_summary *run,
                                const char *key)
{
    return is_comparable(series, run) ? figure_at(series->base->run, key) *
                                            ideal_share(series, run) / figure_at(run->run, key)
                                      : (double)NAN;
}

/* Where no communication was seen, what passes for compute may be waiting. */
static double computation_scalability(const struct series *series, const struct run_summary *run)
{
    return series->base && has_value(series->base->run, "wait_ns") && has_value(run->run, "wait_ns")
               ? ideal_over_actual(series, run, "compute_ns")
               : (double)NAN;
}

static json_t *describe_run(const struct series *series, const struct run_summary *run)
{
    static const char *const keys[] = {"parallel",      "load_balance", "communication",
                                       "serialisation", "transfer",     "openmp"};
    const json_t *measured = json_object_get(run->run, "efficiency");
    double ideal = is_comparable(series, run) ? size_of(run) / size_of(series->base) : (double)NAN;
    double scaling = ideal_over_actual(series, run, "elapsed_ns");
    double computation = computation_scalability(series, run);
    json_t *row = json_copy(run->run);
    json_t *efficiency = json_pack("{so so so}", "scaling", real_or_null(scaling), "global",
                                   real_or_null(computation * figure_at(measured, "parallel")),
                                   "computation_scalability", real_or_null(computation));

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        efficiency = with_field(efficiency, keys[i], value_at(measured, keys[i]));
    row = with_field(row, "speedup", real_or_null(scaling * ideal));
    row = with_field(row, "ideal_speedup", real_or_null(ideal));
    return with_field(row, "efficiency", efficiency);
}

static double time_in(const struct series *series, const json_t *rows,
                      const struct run_summary *run, const char *key)
{
    return has_value(json_array_get(run->regions, 0), key)
               ? number_at(json_array_get(rows, (size_t)(run - series->runs)), key)
               : (double)NAN;
}

static double lost_ns(const struct series *series, const json_t *rows, const char *key)
{
    return time_in(series, rows, series->largest, key) -
           time_in(series, rows, series->base, key) * ideal_share(series, series->largest);
}

static json_t *describe_region(const struct series *series, const json_t *rows)
{
    const json_t *latest = latest_row(rows);
    double lost = lost_ns(series, rows, "time_ns");
    json_t *times = json_array();

    for (size_t i = 0; i < series->count; i++)
        times = with_item(times, time_or_null(time_in(series, rows, &series->runs[i], "time_ns")));
    return json_pack("{so so so so so so}", "name", value_at(latest, "name"), "kind",
                     value_at(latest, "kind"), "times_ns", times, "lost_ns", time_or_null(lost),
                     "lost_share",
                     real_or_null(lost / figure_at(series->largest->run, "elapsed_ns")),
                     "lost_on_path_ns", time_or_null(lost_ns(series, rows, "path_ns")));
}

/* Work that is shared out unevenly scales in the mean, and loses only on the critical path. */
static double loss_of(const json_t *region)
{
    return fmax(number_at(region, "lost_ns"), figure_at(region, "lost_on_path_ns"));
}

/* Such work lies between other calls in the other run, so it has no ideal of its own. */
static bool is_unpaired(const struct series *series, const json_t *rows)
{
    return strcmp(text_at(latest_row(rows), "kind"), "unannotated") == 0 &&
           (json_is_null(json_array_get(rows, (size_t)(series->base - series->runs))) ||
            json_is_null(json_array_get(rows, (size_t)(series->largest - series->runs))));
}

static double unpaired_time(const struct series *series, const json_t *things,
                            const struct run_summary *run, const char *key)
{
    double sum_ns = 0;

    for (size_t i = 0; i < json_array_size(things); i++)
        if (is_unpaired(series, json_array_get(things, i)))
            sum_ns += time_in(series, json_array_get(things, i), run, key);
    return sum_ns;
}

/* All unpaired work as one thing, with a row for each run. */
static json_t *pool_unpaired(const struct series *series, const json_t *things)
{
    json_t *rows = json_array();

    for (const struct run_summary *run = series->runs; run < series->runs + series->count; run++)
        rows = with_item(
            rows,
            json_pack("{ss ss so so}", "name", UNPAIRED_NAME, "kind", "unannotated", "time_ns",
                      time_or_null(unpaired_time(series, things, run, "time_ns")), "path_ns",
                      time_or_null(unpaired_time(series, things, run, "path_ns"))));
    return rows;
}

/* The smallest run whose regions are like those of the largest. One rank, which has no neighbours
 * to call, often divides its time quite differently. */
static const struct run_summary *base_for_regions(const struct series *series, const json_t *things)
{
    const struct run_summary *largest = series->largest;

    for (struct series tried = *series; size_of(tried.base) < size_of(largest); tried.base++)
        if (is_comparable(series, tried.base) && tried.base->regions &&
            unpaired_time(&tried, things, largest, "time_ns") <=
                MOST_UNPAIRED_SHARE * number_at(largest->run, "compute_ns"))
            return tried.base;
    return series->base;
}

static json_t *with_loser(json_t *regions, const struct series *series, const json_t *rows)
{
    json_t *region = rows ? describe_region(series, rows) : NULL;

    if (!region || loss_of(region) > 0)
        return with_item(regions, region);
    json_decref(region);
    return regions;
}

/* It may move the base to a larger run. */
static json_t *table_of_regions(struct series *series)
{
    if (!shows_two_runs(series) || !series->base->regions || !series->largest->regions)
        return json_null();
    json_t *lists = json_array();

    for (size_t i = 0; i < series->count; i++)
        lists = with_item(lists, json_incref(series->runs[i].regions) ?: json_null());
    json_t *things = pair_rows(lists, false), *regions = things ? json_array() : NULL;

    series->base = base_for_regions(series, things);
    for (size_t i = 0; i < json_array_size(things); i++)
        if (!is_unpaired(series, json_array_get(things, i)))
            regions = with_loser(regions, series, json_array_get(things, i));
    json_t *unpaired = pool_unpaired(series, things);

    regions = with_loser(regions, series, unpaired);
    json_decref(unpaired);
    json_decref(lists);
    json_decref(things);
    return heaviest_first(regions, loss_of);
}

static struct text worst_factor_in_words(const json_t *base, const json_t *largest)
{
    static const char *const factors[][2] = {
        {"load_balance", "Load balance"},
        {"serialisation", "Serialisation efficiency"},
        {"transfer", "Transfer efficiency"},
        {"computation_scalability", "Computation scalability"}};
    struct text said = {""};
    double worst = NOTABLE_FALL;

    for (size_t i = 0; i < COUNT_OF(factors); i++) {
        double from = figure_at(base, factors[i][0]), to = figure_at(largest, factors[i][0]);

        if (to / from < worst) {
            worst = to / from;
            snprintf(said.text, sizeof said.text, " %s falls most, from %.2f to %.2f.",
                     factors[i][1], from, to);
        }
    }
    return said;
}

static json_t *headline(const struct series *series, const json_t *runs)
{
    if (!shows_two_runs(series))
        return json_string(series->count == 1
                               ? "One run shows its efficiencies, but not how the program scales."
                               : "Fewer than two of the runs can be compared.");
    const json_t *base = json_array_get(runs, (size_t)(series->base - series->runs));
    const json_t *largest = json_array_get(runs, (size_t)(series->largest - series->runs));

    if (size_of(series->base) == size_of(series->largest))
        return sentence_of("The runs that can be compared all have %s, so they do not show how the "
                           "program scales. 'rankweave diff' compares two of them.",
                           counted((uint64_t)size_of(series->base), "rank").text);
    return sentence_of("From %.0f to %.0f ranks, the %sspeed-up is %.2f of an ideal %.4g.%s",
                       size_of(series->base), size_of(series->largest),
                       series->is_weak ? "scaled " : "", number_at(largest, "speedup"),
                       number_at(largest, "ideal_speedup"),
                       worst_factor_in_words(json_object_get(base, "efficiency"),
                                             json_object_get(largest, "efficiency"))
                           .text);
}

/* Whether a rank's compute time is much nearer to what the other kind of scaling would give. */
static bool looks_like_other_kind(const struct series *series)
{
    if (!shows_two_runs(series))
        return false;
    double growth = size_of(series->largest) / size_of(series->base);
    double scalability = computation_scalability(series, series->largest);

    return growth > 1 && (series->is_weak ? scalability : 1 / scalability) > pow(growth, 0.8);
}

static json_t *notes_on(const struct series *series)
{
    const struct run_summary *first = series->base ?: series->runs;
    json_t *notes = json_array();

    if (looks_like_other_kind(series))
        notes = with_item(
            notes,
            json_string(series->is_weak ? "A rank computes less as ranks are added. If the problem "
                                          "stays the same, leave out --weak."
                                        : "A rank computes hardly less as ranks are added. If the "
                                          "problem grows with them, add --weak."));
    for (const struct run_summary *run = series->runs; run < series->runs + series->count; run++) {
        const char *input = text_at(run->run, "input");

        notes = with_reservations_of(notes, run, input);
        if (summaries_differ_in_program(first, run))
            notes = with_item(notes, sentence_of("%s ran %s, but %s ran %s, so the speed-up may "
                                                 "mean nothing.",
                                                 input, text_at(run->run, "program"),
                                                 text_at(first->run, "input"),
                                                 text_at(first->run, "program")));
        if (summaries_differ_in_steps(first, run))
            notes = with_item(notes, sentence_of("%s and %s differ in their numbers of steps; "
                                                 "--frame chooses the same of all.",
                                                 text_at(first->run, "input"), input));
    }
    return notes;
}

static json_t *index_or_null(const struct series *series, const struct run_summary *run)
{
    return run ? json_integer(run - series->runs) : json_null();
}

json_t *scaling_make(struct run_summary *runs, size_t count, bool is_weak)
{
    struct series series = {runs, count, is_weak, NULL, NULL};
    json_t *rows = json_array();

    sort_by_size(runs, count);
    for (size_t i = 0; i < count; i++) {
        if (!series.base && summary_is_whole(&runs[i]))
            series.base = &runs[i];
        if (is_comparable(&series, &runs[i]))
            series.largest = &runs[i];
    }
    for (size_t i = 0; i < count; i++)
        rows = with_item(rows, describe_run(&series, &runs[i]));
    struct series of_regions = series;
    json_t *text = headline(&series, rows), *regions = table_of_regions(&of_regions);

    return json_pack("{so ss so so so so so so}", "text", text, "assumed",
                     is_weak ? "weak" : "strong", "base", index_or_null(&series, series.base),
                     "largest", index_or_null(&series, series.largest), "notes", notes_on(&series),
                     "runs", rows, "region_base",
                     index_or_null(&series, json_is_array(regions) ? of_regions.base : NULL),
                     "regions", regions);
}
