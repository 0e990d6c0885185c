/* `rankweave diff`: two runs, or two sets of ranks. */
#include "base/files.h"
#include "base/numbers.h"
#include "cli/input_options.h"
#include "cli/option_values.h"
#include "cli/question.h"
#include "compare/difference.h"
#include "compare/figures.h"
#include "compare/time_limits.h"
#include "input/output_guard.h"
#include "input/run_opening.h"
#include "query/comparison.h"
#include "query/sentence.h"
#include "report/html/html_report.h"
#include "terminal/printing.h"

#include <string.h>

enum {
    OPTION_A_RANKS = FIRST_OWN_OPTION,
    OPTION_B_RANKS,
    OPTION_OPERATORS,
    OPTION_MEASURE,
    OPTION_MAX_INCREASE,
    OPTION_NOISE,
    OPTION_TABLE,
    OPTION_HTML
};

enum {
    ROWS_SHOWN = 10,
    ZONES_ON_A_PAGE = 5000
};

enum shown {
    SHOW_DEFAULT,
    SHOW_TIMES,
    SHOW_REGIONS,
    SHOW_FUNCTIONS,
    SHOW_ZONES,
    SHOW_ALL
};

static const struct {
    const char *name, *columns, *when_absent;
} tables[] = {
    [SHOW_TIMES] = {"times", TIME_COLUMNS, NULL},
    [SHOW_REGIONS] = {"regions", REGION_COLUMNS, "a side has no communication to divide its time"},
    [SHOW_FUNCTIONS] = {"functions", FUNCTION_COLUMNS,
                        "a side has no samples; 'rankweave run --sample 1000' records them"},
    [SHOW_ZONES] = {"zones", NULL, NULL},
    [SHOW_ALL] = {"all", NULL, NULL}};

struct diff {
    struct question question;
    const struct words *words;
    struct named_output page;
    enum shown shown;
    bool has_measure;
    struct time_limits time_limits;
    struct selection ranks[2];

    struct inputs inputs[2];
    struct run runs[2];
    struct comparison comparison;
    struct run_summary sides[2];
    json_t *difference; /* NULL if only zones are needed */
    json_t *breaches;
    struct table table; /* for times, regions or functions alone */
};

static const struct command_option options[] = {
    {"a-ranks", OPTION_A_RANKS, "LIST", "the ranks of side A, in place of --ranks"},
    {"b-ranks", OPTION_B_RANKS, "LIST", "the ranks of side B, in place of --ranks"},
    {"table", OPTION_TABLE, "times|regions|functions|zones|all",
     "only this table; --json and --csv have the zones unless told"},
    {"html", OPTION_HTML, "FILE", "also write one self-contained page"},
    {"operators", OPTION_OPERATORS, NULL,
     "compare GPU time by launching operator and input shapes"},
    {"measure", OPTION_MEASURE, "total|self|mean|min|max|stddev|p50|p90|p99",
     "what to compare of zones (total)"},
    {"max-increase", OPTION_MAX_INCREASE, "[NAME=]PERCENT",
     "exit with 1 if the run grows by more; or the zones that match NAME; or a time such as "
     "time:waiting"},
    {"noise", OPTION_NOISE, "TIME", "an increase of up to this much, such as 1ms, breaks no limit"},
    {0}};

static const char *parse_limit(const char *text, struct diff *diff)
{
    struct comparison *comparison = &diff->comparison;
    const size_t prefix = strlen(TIME_LIMIT_PREFIX);
    const char *equals = strrchr(text, '=');
    struct increase_limit limit = {0};
    const char *rest = read_decimal(equals ? equals + 1 : text, &limit.percent);

    if (!rest || rest[*rest == '%'] || equals == text)
        return "use a percentage, alone or after a zone's name, such as 10 or step=2.5";
    if (!equals) {
        diff->time_limits.whole = (struct time_limit){true, limit.percent};
        return NULL;
    }
    if (strncmp(text, TIME_LIMIT_PREFIX, prefix) == 0)
        return time_limits_set(&diff->time_limits, text + prefix, (size_t)(equals - text) - prefix,
                               limit.percent);
    if (!ARRAY_RESERVE(comparison->limits, comparison->limits.count + 1) ||
        !(limit.pattern = strndup(text, (size_t)(equals - text))))
        return OUT_OF_MEMORY;
    comparison->limits.items[comparison->limits.count++] = limit;
    return NULL;
}

static const char *parse_table(const char *name, enum shown *shown)
{
    for (*shown = SHOW_TIMES; *shown < COUNT_OF(tables); ++*shown)
        if (strcmp(name, tables[*shown].name) == 0)
            return NULL;
    return "use times, regions, functions, zones or all";
}

static const char *take_option(void *context, int option, const char *value)
{
    struct diff *diff = context;

    switch (option) {
    case OPTION_OPERATORS:
        diff->comparison.is_of_operators = true;
        return NULL;
    case OPTION_TABLE:
        return parse_table(value, &diff->shown);
    case OPTION_HTML:
        name_output(&diff->page, value, diff->words->items);
        diff->question.inputs.traces.options.output_path = value;
        return *value ? NULL : "it is empty";
    case OPTION_MEASURE:
        diff->has_measure = true;
        return comparison_set_measure(&diff->comparison, value);
    case OPTION_MAX_INCREASE:
        return parse_limit(value, diff);
    case OPTION_NOISE:
        return parse_time(value, &diff->comparison.noise_ns);
    case OPTION_A_RANKS:
    case OPTION_B_RANKS:
        return parse_ranks(value, &diff->ranks[option == OPTION_B_RANKS]);
    default:
        return question_take_option(&diff->question, option, value);
    }
}

static bool read_side(struct diff *diff, int side, int input)
{
    struct compared_run run = {&diff->runs[input], diff->question.filter, false};

    FOR_EACH_FILE (&diff->inputs[input].traces, file)
        run.states_world_size |= file->world_size > 0;
    if (diff->ranks[side].ranks.count) {
        run.filter.selection.ranks = diff->ranks[side].ranks;
        diff->comparison.has_own_ranks = true;
    }
    return comparison_read(&diff->comparison, side, run);
}

/* Whether the options pick out some zones, which the run's times know nothing of. */
static bool picks_zones(const struct diff *diff)
{
    const struct filter *filter = &diff->question.filter;

    return filter->names.count || filter->parents.count || filter->threads.count ||
           filter->only_roots || filter->selection.categories || diff->comparison.is_of_operators;
}

/* With --to, the user sets the length of both sides. The analysis knows no series of frames. */
static bool is_about_zones(const struct diff *diff)
{
    return diff->shown == SHOW_ZONES || picks_zones(diff) || diff->has_measure ||
           diff->question.grouping || diff->question.filter.selection.to_ns ||
           diff->question.filter.frame_series_length;
}

static bool has_limits(const struct diff *diff)
{
    return diff->comparison.limits.count || time_limits_are_given(&diff->time_limits);
}

/* Zones are read as a stream, but the analysis holds a whole run in memory. */
static bool needs_analysis(const struct diff *diff)
{
    bool shows_only_zones =
        diff->shown == SHOW_ZONES || (!diff->shown && diff->question.table.format != TABLE_TEXT);

    return !shows_only_zones || diff->page.path || time_limits_are_given(&diff->time_limits);
}

static bool analyse(struct diff *diff, char **names, int count, bool is_of_one_run)
{
    for (int side = 0; side < 2; side++) {
        const struct compared_run *read = &diff->comparison.runs[side];

        if (!summary_make(&diff->sides[side], names[side % count], read->run, &read->filter) ||
            !summary_add_functions(&diff->sides[side], read->run, &read->filter))
            return false;
    }
    diff->difference = difference_make(diff->sides, is_of_one_run, &diff->question.filter.names);
    return diff->difference || out_of_memory();
}

static bool limit_each_zone(struct diff *diff)
{
    struct increase_limit limit = {.percent = diff->time_limits.whole.percent};

    return ARRAY_PUSH(diff->comparison.limits, limit) || out_of_memory();
}

/* Without communication, zones are the only parts that a run's time has. */
static bool zones_stand_for_parts(const struct diff *diff)
{
    return !diff->sides[0].communicates && !diff->sides[1].communicates &&
           diff->comparison.answer.groups.rows.count &&
           integer_at(difference_time(diff->difference, text_at(diff->difference, "decided_by")),
                      "change_ns") >= 0;
}

/* A limit without a name is for the run, unless the question is about zones. */
static bool measure(struct diff *diff, char **names, int count)
{
    struct time_limit *general = &diff->time_limits.whole;
    bool is_of_one_run =
        count == 1 || (diff->comparison.has_own_ranks && is_same_file(names[0], names[1]));

    if (general->is_given && is_about_zones(diff)) {
        general->is_given = false;
        if (!limit_each_zone(diff))
            return false;
    }
    if (!read_side(diff, 0, 0) || !read_side(diff, 1, count - 1) ||
        (needs_analysis(diff) && !analyse(diff, names, count, is_of_one_run)))
        return false;
    if (general->is_given && zones_stand_for_parts(diff)) {
        general->is_given = !is_of_one_run;
        if (!limit_each_zone(diff))
            return false;
    }
    return comparison_settle(&diff->comparison);
}

static bool check_limits(struct diff *diff)
{
    json_t *breaches = with_time_breaches(json_array(), &diff->time_limits,
                                          diff->comparison.noise_ns, diff->difference, diff->sides);

    breaches = with_zone_breaches(breaches, &diff->comparison);
    for (int side = 0; has_limits(diff) && side < 2; side++)
        if (comparison_lacks_part(&diff->comparison, side))
            breaches = with_item(breaches, sentence_of("--max-increase cannot be checked, since "
                                                       "side %c lacks a part of its run",
                                                       'A' + side));
    diff->breaches = breaches;
    return breaches || out_of_memory();
}

static bool is_one_object(const struct diff *diff)
{
    return diff->shown == SHOW_ALL && diff->question.table.format == TABLE_JSON;
}

static bool complete_difference(struct diff *diff)
{
    size_t zones = is_one_object(diff) ? diff->question.table.limit ?: SIZE_MAX : ZONES_ON_A_PAGE;
    json_t *whole = diff->difference;

    if (!diff->page.path && !is_one_object(diff))
        return true;
    whole =
        with_field(whole, "breaches", has_limits(diff) ? json_incref(diff->breaches) : json_null());
    whole = with_field(whole, "measure", json_string(comparison_measure(&diff->comparison)));
    whole = with_field(whole, "zone_count",
                       json_integer((json_int_t)diff->comparison.answer.groups.rows.count));
    diff->difference = with_field(whole, "zones", comparison_rows(&diff->comparison, zones));
    return diff->difference || out_of_memory();
}

static bool print_overview(struct diff *diff)
{
    struct answer *zones = &diff->comparison.answer;
    size_t limit = diff->question.table.limit ?: diff->shown == SHOW_ALL ? SIZE_MAX : ROWS_SHOWN;
    char title[64];

    difference_print_times(diff->difference);
    if (!picks_zones(diff))
        difference_print_places(diff->difference, limit);
    if (!zones->groups.rows.count)
        return true;
    if (!is_about_zones(diff))
        zones->table.options.limit = limit;
    snprintf(title, sizeof title, "%s of the ranks together, by %s time",
             diff->comparison.is_of_operators ? "Operators" : "Zones",
             comparison_measure(&diff->comparison));
    difference_print_title(title, "zones", zones->table.options.limit ?: SIZE_MAX,
                           zones->groups.rows.count);
    return comparison_print(&diff->comparison);
}

static bool print(struct diff *diff)
{
    if (tables[diff->shown].columns) {
        const json_t *rows = json_object_get(diff->difference, tables[diff->shown].name);

        if (json_is_null(rows))
            notice("not measured: %s", tables[diff->shown].when_absent);
        return difference_print_table(rows, &diff->table) || out_of_memory();
    }
    if (is_one_object(diff)) {
        json_dumpf(diff->difference, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
        putchar('\n');
        return true;
    }
    return diff->shown == SHOW_ZONES || diff->question.table.format != TABLE_TEXT
               ? comparison_print(&diff->comparison)
               : print_overview(diff);
}

static bool compare(struct diff *diff, char **names, int count)
{
    for (int i = 0; i < count; i++) {
        diff->inputs[i] = diff->question.inputs;
        if (!open_run(&diff->runs[i], &diff->inputs[i], names + i, 1, diff->question.layout) ||
            !spares_inputs(&diff->page, &diff->inputs[i]))
            return false;
    }
    if (!measure(diff, names, count) || !check_limits(diff) || !complete_difference(diff))
        return false;
    bool is_well =
        !diff->page.path || html_report_write(diff_page, diff->difference, diff->page.path);

    keep_printing_out_of(diff->page.path);
    is_well &= print(diff);
    fflush(stdout);
    for (size_t i = 0; i < json_array_size(diff->breaches); i++)
        notice("%s", json_string_value(json_array_get(diff->breaches, i)));
    losses_print(&diff->comparison.losses[0], "side A: ", notice);
    losses_print(&diff->comparison.losses[1], "side B: ", notice);
    for (int i = 0; i < count; i++) {
        inputs_name_missing_ranks(&diff->inputs[i]);
        is_well &= inputs_are_intact(&diff->inputs[i]);
    }
    return is_well && !json_array_size(diff->breaches);
}

/* What the options lack to make sense together, or NULL. */
static const char *lack_of(const struct diff *diff, int count)
{
    const struct question *question = &diff->question;

    if (count != 2 && (count != 1 || !diff->ranks[0].ranks.count || !diff->ranks[1].ranks.count))
        return "two inputs, or one with --a-ranks and --b-ranks";
    if (question->ignores_shapes && !diff->comparison.is_of_operators)
        return "--operators for --no-shapes";
    if ((diff->shown == SHOW_ALL && question->table.format == TABLE_CSV) ||
        (is_one_object(diff) && question->table.sort))
        return question->table.sort ? "one table for --sort" : "one table for --csv";
    if (tables[diff->shown].columns &&
        (question->grouping || diff->has_measure || diff->comparison.is_of_operators))
        return "the table of zones for --by, --measure and --operators";
    return NULL;
}

static bool start_tables(struct diff *diff)
{
    const char *columns = tables[diff->shown].columns;
    struct table_options wanted = diff->question.table;

    if (!comparison_start(&diff->comparison, diff->question.grouping,
                          columns ? (struct table_options){0} : wanted))
        return false;
    diff->comparison.answer.ignores_shapes = diff->question.ignores_shapes;
    if (!columns)
        return true;
    diff->table.options = wanted;
    table_add_columns(&diff->table, columns);
    return table_start(&diff->table);
}

static int run_diff(struct diff *diff, char **names, int count)
{
    const char *lack = lack_of(diff, count);

    if (!question_makes_sense(&diff->question))
        return EXIT_MISUSE;
    if (lack)
        return reject_lack(&diff_command, lack);
    if (!start_tables(diff))
        return EXIT_MISUSE;
    return may_write(&diff->page, names, count) && compare(diff, names, count) ? EXIT_SUCCESS
                                                                               : EXIT_FAILURE;
}

static int diff_inputs(struct words words)
{
    struct diff diff = {.words = &words, .page.option = "--html"};
    int status = options_read(&diff_command, &words, take_option, &diff);

    if (status == KEEP_GOING)
        status = run_diff(&diff, words.items, words.count);
    table_free(&diff.table);
    json_decref(diff.breaches);
    json_decref(diff.difference);
    comparison_free(&diff.comparison);
    filter_free(&diff.question.filter);
    for (int side = 0; side < 2; side++) {
        summary_free(&diff.sides[side]);
        ARRAY_FREE(diff.ranks[side].ranks);
        ARRAY_FREE(diff.runs[side].ranks);
        inputs_close(&diff.inputs[side]);
    }
    return status;
}

const struct command diff_command = {
    .name = "diff",
    .purpose = "say whether a change helped, or how two ranks differ",
    .usage = "rankweave diff A B [OPTIONS]\n"
             "rankweave diff INPUT --a-ranks LIST --b-ranks LIST [OPTIONS]",
    .description =
        "Compares two runs, or ranks of one: first their elapsed, compute, waiting and transfer "
        "time, and then their regions, sampled functions and zones, with the largest change "
        "first. Each input is a trace, a folder of traces, or a folder of spools.\n"
        "A limit without a name is for the run's length. It is for each zone if an option asks "
        "about zones, as --table zones, --name, --category and --measure do.",
    .options = {options, question_options, input_options},
    .examples = {{"See whether a change helped", "rankweave diff old.rwv new.rwv --html diff.html"},
                 {"See what a slow rank spends its time on",
                  "rankweave diff job.rwv --a-ranks 0 --b-ranks 5"},
                 {"Fail a CI job that has become slower",
                  "rankweave diff old.rwv new.rwv --max-increase 5 --noise 20ms"}},
    .run = diff_inputs};
