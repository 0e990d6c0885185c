/* `rankweave merge`: spools or a native trace in, all or part of them out. */
#include "base/files.h"
#include "base/numbers.h"
#include "base/settings.h"
#include "cli/commands.h"
#include "cli/offline.h"
#include "trace/layout.h"
#include "trace/wording.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

static void print_help(void)
{
    puts("Usage: rankweave merge INPUT... [OPTIONS]\n\n"
         "Writes a trace from the spools of a job that has crashed, is still running, or did not\n"
         "gather. INPUT is a spool file, a run's folder, or a folder of runs, of which the newest\n"
         "is taken; or it is one .rwv trace. The input is left as it is.\n\n"
         "  -o, --output FILE   .json.gz, .json or .rwv (merged-ID.trace.json.gz)\n"
         "  --layout SPEC       labels the ranks, in place of the run's labels\n"
         "  --ranks LIST        only these ranks, such as 0,8-15\n"
         "  --from TIME         only from this time of the trace on, such as 90s or 1500ms\n"
         "  --to TIME           only up to this time\n"
         "  --category LIST     only these categories, such as mpi or span\n\n"
         "Examples:\n"
         "  rankweave merge job.json.gz.spool -o job.json.gz\n"
         "  rankweave merge job.rwv --ranks 0-7 --from 10min --to 601s -o piece.json.gz");
}

static const char *parse_time(const char *text, int64_t *ns)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"ns", 1}, {"us", 1e3},   {"ms", 1e6},  {"s", 1e9},
                 {"", 1e9}, {"min", 6e10}, {"h", 3.6e12}};
    double number;
    const char *unit = read_decimal(text, &number);

    for (size_t i = 0; unit && i < COUNT_OF(units); i++) {
        if (strcmp(unit, units[i].name) == 0 && number * units[i].ns < 0x1p59) {
            *ns = (int64_t)(number * units[i].ns + 0.5);
            return NULL;
        }
    }
    return "use a number with ns, us, ms, s, min or h; a bare number is seconds";
}

static const char *read_rank(const char *text, int32_t *rank)
{
    char *rest;
    long number = isdigit((unsigned char)*text) ? strtol(text, &rest, 10) : RANK_LIMIT;

    *rank = (int32_t)MIN(number, RANK_LIMIT);
    return number < RANK_LIMIT ? rest : NULL;
}

static const char *parse_ranks(const char *text, struct selection *selection)
{
    do {
        struct rank_range range;
        text = read_rank(text + strspn(text, " "), &range.first);
        range.last = range.first;
        if (text && *text == '-')
            text = read_rank(text + 1, &range.last);
        if (!text || (*text && *text != ',') || range.last < range.first)
            return "use ranks and rising ranges, such as 0,8-15";
        if (!ARRAY_PUSH(selection->ranks, range))
            return OUT_OF_MEMORY;
    } while (*text++);
    return NULL;
}

static const char *take_option(int option, const char *value, struct pipeline_input *request)
{
    static char error[256];
    struct selection *selection = &request->selection;
    struct layout layout;

    switch (option) {
    case 'o':
        request->output_path = value;
        return output_name_problem(value);
    case 'l':
        request->layout = value;
        return strlen(value) >= SETTING_TEXT_SIZE                  ? "it is too long"
               : layout_parse(value, &layout, error, sizeof error) ? NULL
                                                                   : error;
    case 'r':
        return parse_ranks(value, selection);
    case 'f':
        return parse_time(value, &selection->from_ns);
    case 't':
        return parse_time(value, &selection->to_ns)
                   ?: selection->to_ns ? NULL
                                       : "nothing is before 0";
    default:
        selection->categories = value;
        return *value ? NULL : "it is empty";
    }
}

/* Returns the exit status, or -1 to go on. */
static int read_options(int argc, char **argv, struct pipeline_input *request)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'}, {"layout", required_argument, NULL, 'l'},
        {"ranks", required_argument, NULL, 'r'},  {"from", required_argument, NULL, 'f'},
        {"to", required_argument, NULL, 't'},     {"category", required_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},         {0}};
    const struct selection *selection = &request->selection;

    for (int option, index = 0; (option = getopt_long(argc, argv, ":ho:", options, &index)) != -1;
         index = 0) {
        if (option == 'h') {
            print_help();
            return EXIT_SUCCESS;
        }
        if (option == '?' || option == ':')
            return reject_option(option, argv);
        const char *problem = take_option(option, optarg, request);
        if (problem) {
            notice("--%s '%.200s': %s", options[index].name, optarg, problem);
            return EXIT_MISUSE;
        }
    }
    if (optind == argc)
        notice("merge needs an input; see 'rankweave merge --help'");
    else if (selection->to_ns && selection->to_ns <= selection->from_ns)
        notice("--to must be later than --from");
    else
        return -1;
    return EXIT_MISUSE;
}

static bool selects_a_rank(const struct inputs *inputs, const struct selection *selection)
{
    for (size_t i = 0; i < inputs->ranks.count; i++)
        if (selection_has_rank(selection, inputs->ranks.items[i].reader->process.rank))
            return true;
    notice("--ranks selects none of the input's %s", counted(inputs->ranks.count, "rank").text);
    return false;
}

static bool merge(const struct inputs *inputs, struct pipeline_input request, const char *source)
{
    char default_output[PATH_MAX];
    struct summary summary;

    if (!request.output_path) {
        path_format(default_output, "merged-%s.trace.json.gz",
                    inputs->ranks.items[0].reader->process.id);
        for (char *slash; (slash = strchr(default_output, '/'));)
            *slash = '_';
        request.output_path = default_output;
    }
    if (!selects_a_rank(inputs, &request.selection) || !run_offline(inputs, request, &summary))
        return false;
    summary_print(&summary, request.output_path, source, print_line);
    if (!summary.total.events && !selection_is_everything(&request.selection))
        notice("the selection holds no event; the whole run lasts %s",
               duration((uint64_t)summary.duration_ns).text);
    inputs_name_missing_ranks(inputs);
    return inputs_are_intact(inputs);
}

int command_merge(int argc, char **argv)
{
    struct pipeline_input request = {0};
    struct inputs inputs = {0};
    int status = read_options(argc, argv, &request);

    if (status < 0)
        status = inputs_open(&inputs, argv + optind, argc - optind) &&
                         merge(&inputs, request, argv[optind])
                     ? EXIT_SUCCESS
                     : EXIT_FAILURE;
    inputs_close(&inputs);
    ARRAY_FREE(request.selection.ranks);
    return status;
}
