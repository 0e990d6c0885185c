#include "compare/summary.h"

#include "analysis/analysis.h"
#include "base/files.h"
#include "compare/figures.h"
#include "compare/sampled_functions.h"
#include "query/sentence.h"
#include "report/report.h"

#include <math.h>
#include <string.h>

/* From this share of the time on, a lack of cores spoils a comparison. */
#define NOTABLE_STARVING 0.1

static const char *kind_name(enum region_kind kind, const char *name)
{
    return kind != REGION_WORK ? "call" : region_is_gap(name) ? "unannotated" : "work";
}

static json_t *with_regions(json_t *report, const struct analysis *analysis)
{
    const struct regions *regions = &analysis->regions;
    json_t *rows = json_array();

    for (uint32_t i = 0; i < regions->kinds.count; i++) {
        const struct region_total *total = &analysis->evidence.regions[i];
        const char *name = region_name(regions, i);

        if (total->work_ns || total->wait_ns)
            rows = with_item(rows, json_pack("{so ss sI sI}", "name", any_string(name), "kind",
                                             kind_name(regions->kinds.items[i], name), "time_ns",
                                             (json_int_t)total->work_ns + total->wait_ns, "path_ns",
                                             (json_int_t)total->path_ns));
    }
    report = with_field(report, "is_of_mpi", json_boolean(analysis->blame.is_of_mpi));
    report = with_field(report, "unjudged_ns", json_integer(analysis->blame.unjudged_ns));
    return with_field(report, "regions", rows);
}

static void rewind_ranks(const struct run *run)
{
    for (size_t i = 0; i < run->ranks.count; i++)
        run->ranks.items[i].reader->rewind(run->ranks.items[i].reader);
}

static json_t *report_on(const struct run *run, const struct filter *filter, const bool *selected)
{
    struct report_options options = {
        .analysis = {.judged = {filter->selection.from_ns ?: INT64_MIN,
                                filter->selection.to_ns ?: INT64_MAX},
                     .first_iteration = NO_ITERATION,
                     .counts_rank = selected},
        .frames = {filter->has_frame, filter->first_frame, filter->last_frame},
        .extend = with_regions};

    if (filter->frame_series_length) {
        notice("the run's times are measured only for a --frame without a series");
        return NULL;
    }
    rewind_ranks(run);
    json_t *report = report_make(run, &options);

    rewind_ranks(run);
    return report;
}

/* A run that was cut short would pass for a quick one. NULL if it is whole. */
static const char *why_incomplete(const json_t *report, const struct run *run,
                                  const struct filter *filter)
{
    int64_t end_ns = integer_at(report, "end_ns");
    bool is_unfinished = false, is_piece = false;

    if (!report)
        return "could not be analysed";
    if (!integer_at(report, "elapsed_ns"))
        return "has no time to judge";
    if (filter->selection.to_ns && end_ns >= filter->selection.to_ns)
        return "is cut off by --to";
    if (integer_at(report, "unjudged_ns"))
        return "has a rank that stopped recording";
    for (size_t i = 0; i < run->ranks.count; i++) {
        is_unfinished |= !run->ranks.items[i].process->finished;
        is_piece |= piece_range_of(run->ranks.items[i].process).to_ns != 0;
    }
    return filter->has_frame                                ? NULL
           : is_unfinished                                  ? "had not finished"
           : is_piece                                       ? "is a piece of a longer run"
           : run_losses(run).counts[LOSS_OVERWRITING_RANKS] ? "has overwritten its start"
                                                            : NULL;
}

static double mean_of(const json_t *report, const bool *selected, const char *key)
{
    const json_t *ranks = json_object_get(report, "ranks");
    double sum = 0, count = 0;

    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *rank = json_array_get(ranks, i);

        if (selected[integer_at(rank, "rank")]) {
            sum += figure_at(rank, key);
            count++;
        }
    }
    return count > 0 ? sum / count : (double)NAN;
}

static json_t *with_figures(json_t *object, const json_t *report, const bool *selected)
{
    static const char *const whole[] = {"elapsed_ns", "steps", "efficiency"};
    static const char *const parts[] = {"compute_ns", "wait_ns",      "transfer_ns",
                                        "io_ns",      "unmatched_ns", "starved_ns"};
    const json_t *verdict = json_object_get(report, "verdict");

    for (size_t i = 0; i < COUNT_OF(whole); i++)
        object = with_field(object, whole[i], value_at(report, whole[i]));
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        object = with_field(object, parts[i], time_or_null(mean_of(report, selected, parts[i])));
    return with_field(object, "verdict", value_at(verdict, "text"));
}

/* The critical path is that of all ranks, so it says nothing about a few. */
static json_t *mean_regions(const json_t *report, size_t ranks, bool has_path)
{
    const json_t *totals = json_object_get(report, "regions");
    json_t *rows = json_array();

    for (size_t i = 0; i < json_array_size(totals); i++) {
        json_t *row = json_copy(json_array_get(totals, i));

        row = with_field(row, "time_ns", time_or_null(number_at(row, "time_ns") / (double)ranks));
        rows = with_item(rows, has_path ? row : with_field(row, "path_ns", json_null()));
    }
    return rows;
}

/* Null if all are selected. */
static json_t *selection_in_words(const struct run *run, const bool *selected, size_t count)
{
    int32_t *ranks = calloc(count + 1, sizeof *ranks), *next = ranks;

    if (!ranks)
        return NULL;
    for (int32_t rank = 0; rank < run->world_size; rank++)
        if (selected[rank])
            *next++ = rank;
    json_t *words =
        count < (size_t)run->world_size ? json_string(ranks_named(ranks, count).text) : json_null();

    free(ranks);
    return words;
}

static json_t *reservations_about(const struct run_summary *summary, const json_t *report)
{
    double starved = figure_at(summary->run, "starved_ns") / figure_at(summary->run, "elapsed_ns");
    bool is_partial = is_true_at(json_object_get(report, "verdict"), "is_partial");
    json_t *list = json_array();

    if (!summary_is_whole(summary))
        list = with_item(list, sentence_of("%s, so its elapsed time cannot be compared",
                                           text_at(summary->run, "incomplete")));
    if (report && (is_partial || !summary->knows_waiting))
        list = with_item(list, sentence_of("was not seen in full. Its report says: %s",
                                           text_at(summary->run, "verdict")));
    if (starved >= NOTABLE_STARVING)
        list = with_item(list, sentence_of("lacked a CPU for %.0f%% of its time, so its figures "
                                           "also measure how busy the machine was",
                                           100 * starved));
    return list;
}

bool summary_make(struct run_summary *summary, const char *input, const struct run *run,
                  const struct filter *filter)
{
    bool *selected = calloc((size_t)run->world_size + 1, sizeof *selected);
    size_t ranks = 0;

    if (!selected) {
        notice(OUT_OF_MEMORY);
        return false;
    }
    for (size_t i = 0; i < run->ranks.count; i++)
        ranks += selected[run->ranks.items[i].process->rank] =
            filter_has_rank(filter, &run->ranks.items[i]);
    json_t *report = report_on(run, filter, selected);
    const char *incomplete = why_incomplete(report, run, filter);
    const char *program = run->ranks.items[0].process->program;
    bool has_regions = json_array_size(json_object_get(report, "regions"));

    summary->run = with_figures(
        json_pack("{so so si sI so so}", "input", any_string(input), "program",
                  *program ? any_string(program) : json_null(), "world_size", run->world_size,
                  "ranks", (json_int_t)ranks, "selection", selection_in_words(run, selected, ranks),
                  "incomplete", incomplete ? json_string(incomplete) : json_null()),
        report, selected);
    summary->is_profile = !is_true_at(report, "is_of_mpi");
    summary->communicates = has_value(report, "critical_path");
    summary->knows_waiting =
        run->world_size == 1 ||
        strcmp(text_at(json_object_get(report, "verdict"), "kind"), "unknown") != 0;
    if (has_regions)
        summary->regions =
            mean_regions(report, ranks, ranks == run->ranks.count && summary->communicates);
    summary->reservations = reservations_about(summary, report);
    json_decref(report);
    free(selected);
    if (summary->run && summary->reservations && (summary->regions || !has_regions))
        return true;
    notice(OUT_OF_MEMORY);
    return false;
}

bool summary_add_functions(struct run_summary *summary, const struct run *run,
                           const struct filter *filter)
{
    json_t *functions = sampled_functions_of(run, filter);

    if (!functions)
        notice(OUT_OF_MEMORY);
    summary->functions = json_is_null(functions) ? NULL : functions;
    return functions;
}

bool summary_is_whole(const struct run_summary *summary)
{
    return !has_value(summary->run, "incomplete");
}

bool summaries_differ_in_steps(const struct run_summary *a, const struct run_summary *b)
{
    int64_t of_a = integer_at(json_object_get(a->run, "steps"), "count");
    int64_t of_b = integer_at(json_object_get(b->run, "steps"), "count");

    return of_a && of_b && of_a != of_b;
}

bool summaries_differ_in_program(const struct run_summary *a, const struct run_summary *b)
{
    const char *of_a = text_at(a->run, "program"), *of_b = text_at(b->run, "program");

    return *of_a && *of_b && strcmp(path_file_name(of_a), path_file_name(of_b)) != 0;
}

json_t *with_reservations_of(json_t *notes, const struct run_summary *summary, const char *name)
{
    for (size_t i = 0; i < json_array_size(summary->reservations); i++)
        notes = with_item(notes,
                          sentence_of("%s %s.", name,
                                      json_string_value(json_array_get(summary->reservations, i))));
    return notes;
}

void summary_free(struct run_summary *summary)
{
    json_decref(summary->run);
    json_decref(summary->regions);
    json_decref(summary->functions);
    json_decref(summary->reservations);
}
