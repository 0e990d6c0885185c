#include "compare/difference.h"

#include "compare/figures.h"
#include "compare/pairing.h"
#include "query/sentence.h"

#include <math.h>
#include <string.h>

static const struct part {
    const char *name, *key, *title;
} parts[] = {{"compute", "compute_ns", "Compute"},
             {"waiting", "wait_ns", "Waiting"},
             {"transfer", "transfer_ns", "Transfer"},
             {"io", "io_ns", "I/O"},
             {"unmatched", "unmatched_ns", "Time in unmatched calls"}};

static json_t *with_change(json_t *row, double a_ns, double b_ns)
{
    row = with_field(with_field(row, "a_ns", time_or_null(a_ns)), "b_ns", time_or_null(b_ns));
    row = with_field(row, "change_ns", time_or_null(b_ns - a_ns));
    return with_field(row, "change_percent",
                      a_ns > 0 ? real_or_null(100 * (b_ns - a_ns) / a_ns) : json_null());
}

static json_t *with_time(json_t *rows, const char *name, double a_ns, double b_ns)
{
    json_t *row = with_change(json_pack("{ss}", "name", name), a_ns, b_ns);

    return with_item(rows, with_field(row, "over_limit", json_null()));
}

static double busy_ns(const json_t *run)
{
    return number_at(run, "compute_ns") + figure_at(run, "transfer_ns") + number_at(run, "io_ns") +
           number_at(run, "unmatched_ns");
}

static json_t *table_of_times(const json_t *a, const json_t *b)
{
    json_t *rows = json_array();

    rows = with_time(rows, "elapsed", figure_at(a, "elapsed_ns"), figure_at(b, "elapsed_ns"));
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        rows =
            with_time(rows, parts[i].name, figure_at(a, parts[i].key), figure_at(b, parts[i].key));
    rows = with_time(rows, "busy", busy_ns(a), busy_ns(b));
    return with_time(rows, "step", figure_at(json_object_get(a, "steps"), "median_ns"),
                     figure_at(json_object_get(b, "steps"), "median_ns"));
}

json_t *difference_time(const json_t *difference, const char *name)
{
    const json_t *times = json_object_get(difference, "times");

    for (size_t i = 0; i < json_array_size(times); i++)
        if (strcmp(text_at(json_array_get(times, i), "name"), name) == 0)
            return json_array_get(times, i);
    return NULL;
}

static json_t *with_sides(json_t *row, const json_t *a, const json_t *b)
{
    row = with_change(row, number_at(a, "time_ns"), number_at(b, "time_ns"));
    return with_field(row, "only_in",
                      json_is_null(a)   ? json_string("b")
                      : json_is_null(b) ? json_string("a")
                                        : json_null());
}

/* A side that lacks the region has none of it on its path, if it has a path. */
static json_t *path_time(const json_t *region, const struct run_summary *side)
{
    return has_value(json_array_get(side->regions, 0), "path_ns")
               ? json_integer(integer_at(region, "path_ns"))
               : json_null();
}

static json_t *describe_region(const json_t *pair, const struct run_summary sides[2])
{
    const json_t *a = json_array_get(pair, 0), *b = json_array_get(pair, 1);
    const json_t *latest = latest_row(pair);
    bool has_moved = strcmp(text_at(a, "name"), text_at(latest, "name")) != 0;
    json_t *row =
        json_pack("{so so so so so}", "name", value_at(latest, "name"), "a_name",
                  has_moved ? value_at(a, "name") : json_null(), "kind", value_at(latest, "kind"),
                  "a_path_ns", path_time(a, &sides[0]), "b_path_ns", path_time(b, &sides[1]));

    return with_sides(row, a, b);
}

static json_t *describe_function(const json_t *pair, const struct run_summary sides[2])
{
    const json_t *a = json_array_get(pair, 0), *b = json_array_get(pair, 1);
    const json_t *latest = latest_row(pair);
    json_t *row = json_pack("{so so sI sI sI sI}", "name", value_at(latest, "name"), "file",
                            value_at(latest, "file"), "a_count", (json_int_t)integer_at(a, "count"),
                            "b_count", (json_int_t)integer_at(b, "count"), "a_total_ns",
                            (json_int_t)integer_at(a, "total_ns"), "b_total_ns",
                            (json_int_t)integer_at(b, "total_ns"));

    (void)sides;
    return with_sides(row, a, b);
}

/* Work that is shared out better keeps its mean, and shrinks only on the critical path. */
static double size_of_change(const json_t *row)
{
    return fmax(fabs(number_at(row, "change_ns")),
                fabs(figure_at(row, "b_path_ns") - figure_at(row, "a_path_ns")));
}

struct request {
    const struct run_summary *sides;
    bool is_of_one_run;
    const pattern_list *names;
};

static json_t *table_of_pairs(const struct request *request, json_t *a, json_t *b,
                              json_t *(*describe)(const json_t *, const struct run_summary[2]))
{
    if (!a || !b)
        return json_null();
    json_t *lists = json_pack("[OO]", a, b), *pairs = pair_rows(lists, request->is_of_one_run);
    json_t *rows = pairs ? json_array() : NULL;

    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);

        if (any_pattern_matches(request->names, text_at(latest_row(pair), "name")))
            rows = with_item(rows, describe(pair, request->sides));
    }
    json_decref(lists);
    json_decref(pairs);
    return heaviest_first(rows, size_of_change);
}

/* The ranks of one run share its length, and a profile is as long as its window was. */
static const char *deciding_time(const struct request *request)
{
    const struct run_summary *a = &request->sides[0], *b = &request->sides[1];

    return request->is_of_one_run                                              ? "busy"
           : a->is_profile && b->is_profile && summaries_differ_in_steps(a, b) ? "step"
                                                                               : "elapsed";
}

static struct text ratio_in_words(double ratio)
{
    struct text said = {"about as long as"};

    if (ratio >= 2)
        snprintf(said.text, sizeof said.text, "%.2f times as long as", ratio);
    else if (fabs(ratio - 1) >= 0.005)
        snprintf(said.text, sizeof said.text, "%.1f%% %s than", 100 * fabs(ratio - 1),
                 ratio > 1 ? "more time" : "less time");
    return said;
}

/* Names the part that moved furthest in the direction of the whole. */
static struct text main_part_in_words(const json_t *difference, double direction)
{
    struct text said = {""};
    double most_ns = 0;

    if (!has_value(difference_time(difference, "waiting"), "change_ns"))
        return said;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        double ns = direction * number_at(difference_time(difference, parts[i].name), "change_ns");

        if (ns > most_ns) {
            most_ns = ns;
            snprintf(said.text, sizeof said.text, " %s %s most, by %.40s a rank.", parts[i].title,
                     direction > 0 ? "grew" : "fell", time_text(ns).text);
        }
    }
    return said;
}

static json_t *headline(const json_t *difference, const char *deciding)
{
    const json_t *time = difference_time(difference, deciding);
    double a_ns = figure_at(time, "a_ns"), b_ns = figure_at(time, "b_ns");
    bool is_elapsed = strcmp(deciding, "elapsed") == 0, is_step = strcmp(deciding, "step") == 0;
    bool names_part = !is_step && fabs(b_ns / a_ns - 1) >= 0.005;

    return sentence_of("%s %s %s: %s against %s.%s",
                       is_elapsed ? "B takes"
                       : is_step  ? "A step of B takes"
                                  : "A rank of B is busy for",
                       ratio_in_words(b_ns / a_ns).text, is_elapsed ? "A" : "one of A",
                       time_text(b_ns).text, time_text(a_ns).text,
                       names_part ? main_part_in_words(difference, b_ns > a_ns ? 1 : -1).text : "");
}

static json_t *notes_on(const struct request *request)
{
    const struct run_summary *a = &request->sides[0], *b = &request->sides[1];
    json_t *notes = with_reservations_of(json_array(), a, request->is_of_one_run ? "The run" : "A");

    if (request->is_of_one_run)
        return notes;
    notes = with_reservations_of(notes, b, "B");
    if (summaries_differ_in_program(a, b))
        notes = with_item(notes, sentence_of("A ran %s, but B ran %s.", text_at(a->run, "program"),
                                             text_at(b->run, "program")));
    if (integer_at(a->run, "world_size") != integer_at(b->run, "world_size"))
        notes = with_item(notes, json_string("The runs differ in size; 'rankweave scaling' says "
                                             "how well the ranks are used."));
    if (summaries_differ_in_steps(a, b))
        notes = with_item(
            notes,
            sentence_of(
                "A has %s and B has %lld; --frame chooses the same of both.",
                counted((uint64_t)integer_at(json_object_get(a->run, "steps"), "count"), "step")
                    .text,
                (long long)integer_at(json_object_get(b->run, "steps"), "count")));
    if (!a->functions != !b->functions)
        notes = with_item(notes, sentence_of("Only %s was sampled, so functions are not compared.",
                                             a->functions ? "A" : "B"));
    return notes;
}

json_t *difference_make(const struct run_summary sides[2], bool is_of_one_run,
                        const pattern_list *names)
{
    struct request request = {sides, is_of_one_run, names};
    const char *deciding = deciding_time(&request);
    json_t *difference = json_pack(
        "{sO sO so so so so}", "a", sides[0].run, "b", sides[1].run, "notes", notes_on(&request),
        "times", table_of_times(sides[0].run, sides[1].run), "regions",
        table_of_pairs(&request, sides[0].regions, sides[1].regions, describe_region), "functions",
        table_of_pairs(&request, sides[0].functions, sides[1].functions, describe_function));
    bool is_known = has_value(difference_time(difference, deciding), "change_percent") &&
                    (is_of_one_run ? sides[0].knows_waiting
                                   : summary_is_whole(&sides[0]) && summary_is_whole(&sides[1]));

    difference =
        with_field(difference, "decided_by", is_known ? json_string(deciding) : json_null());
    return with_field(difference, "text",
                      is_known ? headline(difference, deciding)
                               : json_string("Which side is quicker could not be measured."));
}
