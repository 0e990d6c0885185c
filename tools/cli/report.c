/* `rankweave report`: which rank holds the job up, and why. */
#include "report/report.h"
#include "base/numbers.h"
#include "cli/input_options.h"
#include "cli/option_values.h"
#include "cli/options.h"
#include "input/output_guard.h"
#include "input/run_opening.h"
#include "report/html/html_report.h"
#include "terminal/printing.h"
#include "trace/json_text/json_values.h"

#include <stdio.h>
#include <string.h>

struct request {
    struct inputs inputs;
    struct report_options options;
    const struct words *words;
    struct named_output page;
    const char *layout;
    double most_wait, most_saving; /* percentages, or negative */
    bool as_json;
};

static const struct command_option options[] = {
    {"json", 'j', NULL, "all of it, for scripts; times are integer nanoseconds"},
    {"html", 'H', "FILE", "also write one self-contained page"},
    {"layout", 'l', "SPEC", "labels the ranks, in place of the run's labels"},
    {"communication", 'c', "PATTERN", "further GPU kernels that communicate; may be repeated"},
    {"max-wait", 'w', "PERCENT", "exit with 1 if ranks wait more of their time than this"},
    {"max-saving", 's', "PERCENT", "exit with 1 if stragglers cost more of the run than this"},
    {0}};

static const char *parse_percent(const char *text, double *percent)
{
    const char *rest = read_decimal(text, percent);

    return rest && (!*rest || strcmp(rest, "%") == 0) && *percent <= 100
               ? NULL
               : "use a percentage from 0 to 100";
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
        return ARRAY_PUSH(request->options.communication_patterns, value) ? NULL : OUT_OF_MEMORY;
    case 'w':
        return parse_percent(value, &request->most_wait);
    case 's':
        return parse_percent(value, &request->most_saving);
    default:
        return inputs_take_option(&request->inputs, (enum input_option)option, value);
    }
}

static bool is_within(double percent, double most, const char *what, const char *option)
{
    if (most >= 0 && percent > most)
        notice("%s %.1f%%, more than --%s %g", what, percent, option, most);
    return most < 0 || !(percent > most);
}

static bool keeps_thresholds(const json_t *report, const struct request *request)
{
    double waiting = number_at(report, "wait_ns");
    double all = waiting + number_at(report, "compute_ns") + number_at(report, "transfer_ns");
    double saving = number_at(json_object_get(report, "verdict"), "saving");
    bool waits_little =
        is_within(100 * waiting / MAX(all, 1), request->most_wait, "ranks wait", "max-wait");

    return is_within(100 * saving, request->most_saving, "stragglers cost", "max-saving") &&
           waits_little;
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
    bool written = !request->page.path || html_report_write(report, request->page.path);
    keep_printing_out_of(request->page.path);
    json_object_del(report, "heat");
    if (request->as_json) {
        json_dump_callback(report, print_unlocked, stdout,
                           JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(7));
        putchar('\n');
    } else {
        report_print(report);
    }
    fflush(stdout);
    inputs_name_missing_ranks(&request->inputs);
    bool passed = keeps_thresholds(report, request);
    json_decref(report);
    return inputs_are_intact(&request->inputs) && written && passed;
}

static int report_on_inputs(struct words words)
{
    struct request request = {
        .words = &words, .page = {.option = "--html"}, .most_wait = -1, .most_saving = -1};
    struct run run = {0};
    int status = options_read(&report_command, &words, take_option, &request);

    if (status == KEEP_GOING && !words.count)
        status = reject_lack(&report_command, "an input");
    if (status == KEEP_GOING)
        status =
            may_write(&request.page, words.items, words.count) &&
                    open_run(&run, &request.inputs, words.items, words.count, request.layout) &&
                    spares_inputs(&request.page, &request.inputs) && show(&run, &request)
                ? EXIT_SUCCESS
                : EXIT_FAILURE;
    inputs_close(&request.inputs);
    ARRAY_FREE(run.ranks);
    ARRAY_FREE(request.options.communication_patterns);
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
                 {"Fail a CI job whose ranks wait too much",
                  "rankweave report job.rwv --max-wait 20"}},
    .run = report_on_inputs};
