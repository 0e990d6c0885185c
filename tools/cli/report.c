/* `rankweave report`: which rank holds the job up, and why. */
#include "report/report.h"
#include "base/numbers.h"
#include "cli/commands.h"
#include "cli/option_values.h"
#include "cli/run_opening.h"
#include "html/html_report.h"
#include "trace/write/json_values.h"

#include <stdio.h>
#include <string.h>

struct request {
    struct inputs inputs;
    struct report_options options;
    const char *layout, *html_path;
    double most_wait, most_saving; /* percentages, or negative */
    bool as_json;
};

static void print_help(void)
{
    puts("Usage: rankweave report INPUT... [OPTIONS]\n\n"
         "Says which rank holds the others up and why, with the evidence. INPUT is anything that\n"
         "'rankweave merge' reads.\n\n"
         "  --json              all of it, for scripts; times are integer nanoseconds\n"
         "  --html FILE         also write one self-contained page\n"
         "  --layout SPEC       labels the ranks, in place of the run's labels\n"
         "  --communication PATTERN   further GPU kernels that communicate; may be repeated\n"
         "  --max-wait PERCENT  exit with 1 if ranks wait more of their time than this\n"
         "  --max-saving PERCENT      the same, if stragglers cost more of the run than "
         "this\n" INPUT_OPTIONS_HELP "\n"
         "Examples:\n"
         "  rankweave report merged-1234.trace.json.gz\n"
         "  rankweave report profiles/ --html report.html");
}

static const char *parse_percent(const char *text, double *percent)
{
    const char *rest = read_decimal(text, percent);

    return rest && (!*rest || strcmp(rest, "%") == 0) && *percent <= 100
               ? NULL
               : "use a percentage from 0 to 100";
}

static const char *take_option(int option, const char *value, struct request *request)
{
    switch (option) {
    case 'j':
        request->as_json = true;
        return NULL;
    case 'H':
        request->html_path = value;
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

/* Returns the exit status, or -1 to go on. */
static int read_options(int argc, char **argv, struct request *request)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"html", required_argument, NULL, 'H'},
                                            {"layout", required_argument, NULL, 'l'},
                                            {"communication", required_argument, NULL, 'c'},
                                            {"max-wait", required_argument, NULL, 'w'},
                                            {"max-saving", required_argument, NULL, 's'},
                                            {"help", no_argument, NULL, 'h'},
                                            INPUT_OPTIONS,
                                            {0}};

    for (int option, index = 0; (option = getopt_long(argc, argv, ":h", options, &index)) != -1;) {
        if (option == 'h') {
            print_help();
            return EXIT_SUCCESS;
        }
        if (option == '?' || option == ':')
            return reject_option(option, argv);
        const char *problem = take_option(option, optarg, request);
        if (problem)
            return reject_value(options[index].name, optarg, problem);
    }
    if (optind < argc)
        return -1;
    notice("report needs an input; see 'rankweave report --help'");
    return EXIT_MISUSE;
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

static bool show(const struct run *run, const struct request *request)
{
    json_t *report = report_make(run, &request->options);

    if (!report)
        return false;
    bool written = !request->html_path || html_report_write(report, request->html_path);
    json_object_del(report, "heat");
    if (request->as_json) {
        json_dumpf(report, stdout, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(7));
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

int command_report(int argc, char **argv)
{
    struct request request = {.most_wait = -1, .most_saving = -1};
    struct run run = {0};
    int status = read_options(argc, argv, &request);

    if (status < 0)
        status = open_run(&run, &request.inputs, argv + optind, argc - optind, request.layout) &&
                         show(&run, &request)
                     ? EXIT_SUCCESS
                     : EXIT_FAILURE;
    inputs_close(&request.inputs);
    ARRAY_FREE(run.ranks);
    ARRAY_FREE(request.options.communication_patterns);
    return status;
}
