/* `rankweave report`: which rank holds the job up, and why. */
#include "report/report.h"
#include "base/numbers.h"
#include "cli/input_options.h"
#include "cli/option_values.h"
#include "cli/options.h"
#include "cli/parallel_option.h"
#include "input/output_guard.h"
#include "input/run_opening.h"
#include "report/gates.h"
#include "report/html/html_report.h"
#include "terminal/printing.h"
#include "trace/json_text/json_values.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define MOST_FACTOR 1000

struct request {
    struct inputs inputs;
    struct report_options options;
    ARRAY(const char *) communication_patterns;
    const struct words *words;
    struct named_output page;
    const char *layout;
    struct gates gates;
    bool as_json, is_parallel;
};

static const struct command_option options[] = {
    {"json", 'j', NULL, "all of it, for scripts; times are integer nanoseconds"},
    {"html", 'H', "FILE", "also write one self-contained page"},
    {"layout", 'l', "SPEC", "labels the ranks, in place of the run's labels"},
    {"communication", 'c', "PATTERN", "further GPU kernels that communicate; may be repeated"},
    {"from", 'f', "TIME", "judge only from this time of the trace on, such as 1.5s"},
    {"to", 't', "TIME", "judge only up to this time"},
    {"frame", 'F', "N[-M]", "judge only these frames, steps or iterations"},
    {"what-if", 'W', "CHANGE",
     "replay with REGION[@RANKS]=FACTOR, such as solve=0.5; may be repeated"},
    {"max-wait", 'w', "PERCENT", "exit with 1 if ranks wait more of their time than this"},
    {"max-saving", 's', "PERCENT", "exit with 1 if stragglers cost more of the run than this"},
    PARALLEL_OPTION,
    {0}};

static const char *parse_percent(const char *text, double *percent)
{
    const char *rest = read_decimal(text, percent);

    return rest && (!*rest || strcmp(rest, "%") == 0) && *percent <= 100
               ? NULL
               : "use a percentage from 0 to 100";
}

static const char *parse_frames(const char *text, struct frame_range *frames)
{
    char *rest;

    *frames = (struct frame_range){true, strtoll(text, &rest, 10), 0};
    frames->last = *rest == '-' && isdigit((unsigned char)rest[1]) ? strtoll(rest + 1, &rest, 10)
                                                                   : frames->first;
    return isdigit((unsigned char)*text) && !*rest && frames->first <= frames->last &&
                   frames->last < INT64_MAX
               ? NULL
               : "use a number, or a range such as 3-7";
}

/* A name may itself hold '=' or '@', so the last of each counts, and '@' only before ranks. */
static const char *parse_what_if(const char *text, struct what_ifs *what_ifs)
{
    const char *equals = strrchr(text, '=');
    double factor;
    const char *rest = equals && equals > text ? read_decimal(equals + 1, &factor) : NULL;

    if (!rest || *rest || factor > MOST_FACTOR)
        return "use REGION[@RANKS]=FACTOR with a factor from 0 to 1000, such as solve=0.5, "
               "'*@5=0.5' or transfer=0";
    if (what_ifs->count == WHAT_IF_LIMIT)
        return "at most 32 can be given";
    struct what_if *what_if = &what_ifs->all[what_ifs->count++];

    *what_if = (struct what_if){text, strndup(text, (size_t)(equals - text)), .factor = factor};
    if (!what_if->pattern)
        return OUT_OF_MEMORY;
    char *at = strrchr(what_if->pattern, '@');

    if (!at || !isdigit((unsigned char)at[1]))
        return NULL;
    *at = '\0';
    return parse_ranks(at + 1, &what_if->ranks);
}

static const char *take_pattern(struct request *request, const char *pattern)
{
    if (!ARRAY_PUSH(request->communication_patterns, pattern))
        return OUT_OF_MEMORY;
    request->options.analysis.patterns = (struct kernel_patterns){
        request->communication_patterns.items, request->communication_patterns.count};
    return NULL;
}

static const char *take_option(void *context, int option, const char *value)
{
    struct request *request = context;

    switch (option) {
    case 'j':
        request->as_json = true;
        return NULL;
    case 'H':
        name_output(&request->page, value, request->words->items);
        request->inputs.traces.options.output_path = value;
        request->options.has_heat_map = true;
        return *value ? NULL : "it is empty";
    case 'l':
        request->layout = value;
        return layout_problem(value);
    case 'c':
        return take_pattern(request, value);
    case 'f':
        return parse_time(value, &request->options.analysis.judged.from_ns);
    case 't':
        return parse_end_time(value, &request->options.analysis.judged.to_ns);
    case 'F':
        return parse_frames(value, &request->options.frames);
    case 'W':
        return parse_what_if(value, &request->options.analysis.what_ifs);
    case 'w':
        return parse_percent(value, &request->gates.most_wait);
    case 's':
        return parse_percent(value, &request->gates.most_saving);
    case 'P':
        request->is_parallel = true;
        return NULL;
    default:
        return inputs_take_option(&request->inputs, (enum input_option)option, value);
    }
}

/* jansson writes token by token, and locking for each is most of that cost. */
static int print_unlocked(const char *text, size_t size, void *file)
{
    return fwrite_unlocked(text, 1, size, file) == size ? 0 : -1;
}

static bool show(const struct run *run, const struct request *request)
{
    json_t *report = report_make(run, &request->options);

    if (!report)
        return false;
    bool written =
        !request->page.path || html_report_write(report_page, report, request->page.path);
    keep_printing_out_of(request->page.path);
    json_object_del(report, "heat");
    json_object_del(report, "flame");
    const json_t *histories = json_object_get(json_object_get(report, "whole_run"), "ranks");
    for (size_t i = 0; i < json_array_size(histories); i++)
        json_object_del(json_array_get(histories, i), "computing");
    if (request->as_json) {
        json_dump_callback(report, print_unlocked, stdout,
                           JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(7));
        putchar('\n');
    } else {
        report_print(report);
    }
    fflush(stdout);
    inputs_name_missing_ranks(&request->inputs);
    bool passed = gates_are_kept(report, request->gates);
    json_decref(report);
    return inputs_are_intact(&request->inputs) && written && passed;
}

static bool open_inputs(struct run *run, struct request *request, struct words words)
{
    struct inputs *inputs = &request->inputs;

    inputs->needs_final_events = true;
    if (!(request->is_parallel ? parallel_open : inputs_open)(inputs, words.items, words.count))
        return false;
    request->options.analyse = inputs->run_pipeline ? analyse_among_members : NULL;
    return run_of_inputs(run, inputs, request->layout);
}

static int report_on_inputs(struct words words)
{
    struct request request = {
        .words = &words,
        .page = {.option = "--html"},
        .gates = {-1, -1},
        .options.analysis = {.judged = WHOLE_TRACE, .first_iteration = NO_ITERATION}};
    struct run run = {0};
    int status = options_read(&report_command, &words, take_option, &request);

    if (status == KEEP_GOING && !words.count)
        status = reject_lack(&report_command, "an input");
    if (status == KEEP_GOING && request.is_parallel)
        status = status_of_role(parallel_start(NULL, &request.options.analysis));
    if (status == KEEP_GOING)
        status = may_write(&request.page, words.items, words.count) &&
                         open_inputs(&run, &request, words) &&
                         spares_inputs(&request.page, &request.inputs) && show(&run, &request)
                     ? EXIT_SUCCESS
                     : EXIT_FAILURE;
    inputs_close(&request.inputs);
    parallel_finish();
    ARRAY_FREE(run.ranks);
    ARRAY_FREE(request.communication_patterns);
    what_ifs_free(&request.options.analysis.what_ifs);
    return status;
}

const struct command report_command = {
    .name = "report",
    .purpose = "say which rank holds the others up, and why",
    .usage = "rankweave report INPUT... [OPTIONS]",
    .description = "Says which rank holds the others up and why, with the evidence. INPUT is "
                   "anything that 'rankweave merge' reads.",
    .options = {options, input_options},
    .examples = {{"Find the straggler", "rankweave report merged-1234.trace.json.gz"},
                 {"Make a page about a folder of PyTorch traces",
                  "rankweave report profiles/ --html report.html"},
                 {"See what a solver twice as quick would save, after the set-up",
                  "rankweave report job.rwv --from 30s --what-if solve=0.5"},
                 {"Fail a CI job whose ranks wait too much",
                  "rankweave report job.rwv --max-wait 20"}},
    .run = report_on_inputs};
