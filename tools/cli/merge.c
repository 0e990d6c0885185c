/* `rankweave merge`: spools or traces in, all or part of them out. */
#include "base/files.h"
#include "base/output_path.h"
#include "base/settings.h"
#include "cli/input_options.h"
#include "cli/option_values.h"
#include "cli/options.h"
#include "cli/parallel_option.h"
#include "merge/merge_summary.h"
#include "terminal/printing.h"
#include "trace/formats/otf2/conversion.h"

#include <string.h>

struct merge {
    struct inputs inputs;
    struct pipeline_input request;
    const struct words *words;
    struct named_output output;
    bool keeps_going, prints_json, is_parallel;
};

static const struct command_option options[] = {
    {"output", 'o', "FILE", ".json.gz, .json, .pftrace, .rwv or .otf2 (merged-ID.trace.json.gz)"},
    {"layout", 'l', "SPEC", "labels the ranks, in place of the inputs' labels"},
    {"ranks", 'r', "LIST", "only these ranks, such as 0,8-15"},
    {"from", 'f', "TIME", "only from this time of the trace on, such as 90s or 1500ms"},
    {"to", 't', "TIME", "only up to this time"},
    {"category", 'c', "LIST", "only these categories, such as mpi or kernel"},
    {"array", 'a', NULL, "JSON as a bare array of events"},
    {"sglang-pids", 's', NULL, "JSON with SGLang's pids, such as \"[TP00-DP01] 1234\""},
    {"keep-going", 'k', NULL, "exit with 0 even if an input is unreadable or cut short"},
    {"json", 'j', NULL, "the summary for scripts"},
    PARALLEL_OPTION,
    {0}};

static const char *take_option(void *context, int option, const char *value)
{
    struct merge *merge = context;
    struct pipeline_input *request = &merge->request;
    struct selection *selection = &request->selection;

    switch (option) {
    case 'o':
        request->output_path = merge->inputs.traces.options.output_path = value;
        name_output(&merge->output, value, merge->words->items);
        /* An archive is made of a native trace. */
        request->format = FORMAT_NATIVE;
        if (text_ends_with(value, OTF2_ENDING))
            return otf2_problem;
        /* The likes of /dev/stdout have no ending to choose by. */
        request->format = format_of_name(value, NULL)
                              ?: output_path_is_stream(value) ? FORMAT_JSON
                                                              : FORMAT_NONE;
        return request->format ? NULL
                               : "the name must end in .json.gz, .json, .pftrace, .rwv or .otf2, "
                                 "which picks the format";
    case 'l':
        request->layout = value;
        return strlen(value) >= SETTING_TEXT_SIZE ? "it is too long" : layout_problem(value);
    case 'r':
        return parse_ranks(value, selection);
    case 'f':
        return parse_time(value, &selection->from_ns);
    case 't':
        return parse_end_time(value, &selection->to_ns);
    case 'c':
        selection->categories = value;
        return *value ? NULL : "it is empty";
    case 'a':
        request->as_array = true;
        return NULL;
    case 's':
        request->sglang_pids = true;
        return NULL;
    case 'k':
        merge->keeps_going = true;
        return NULL;
    case 'j':
        merge->prints_json = true;
        return NULL;
    case 'P':
        merge->is_parallel = true;
        return NULL;
    default:
        return inputs_take_option(&merge->inputs, (enum input_option)option, value);
    }
}

/* Returns the exit status, or KEEP_GOING. */
static int read_options(struct words *words, struct merge *merge)
{
    const struct pipeline_input *request = &merge->request;
    const struct selection *selection = &request->selection;
    int status = options_read(&merge_command, words, take_option, merge);

    if (status != KEEP_GOING)
        return status;
    if (!words->count)
        return reject_lack(&merge_command, "an input");
    if (selection->to_ns && selection->to_ns <= selection->from_ns)
        notice("--to must be later than --from");
    else if ((request->as_array || request->sglang_pids) && request->format &&
             !formats[request->format].array_writer)
        notice("--%s is only for .json and .json.gz", request->as_array ? "array" : "sglang-pids");
    else
        return KEEP_GOING;
    return EXIT_MISUSE;
}

static bool write_trace(struct merge *merge, const char *source)
{
    struct merge_result result = {.inputs = &merge->inputs, .source = source};

    if (!merge_write(&result, merge->request, &merge->output))
        return false;
    keep_printing_out_of(merge->request.output_path);
    if (!merge->prints_json)
        print_merge_summary(&result);
    else if (!print_merge_json(&result))
        return false;
    merge_advise(&result, &merge->request);
    return inputs_are_intact(&merge->inputs) || merge->keeps_going;
}

static int merge_inputs(struct words words)
{
    struct merge merge = {.words = &words, .output = {.option = "-o", .is_trace = true}};
    int status = read_options(&words, &merge);

    if (status == KEEP_GOING && merge.is_parallel)
        status = status_of_role(parallel_start(&merge.request.selection, NULL));
    if (status == KEEP_GOING)
        status = may_write(&merge.output, words.items, words.count) &&
                         (merge.is_parallel ? parallel_open : inputs_open)(
                             &merge.inputs, words.items, words.count) &&
                         write_trace(&merge, words.items[0])
                     ? EXIT_SUCCESS
                     : EXIT_FAILURE;
    inputs_close(&merge.inputs);
    parallel_finish();
    ARRAY_FREE(merge.request.selection.ranks);
    return status;
}

const struct command merge_command = {
    .name = "merge",
    .purpose = "make one trace of spools or traces; convert or cut one",
    .usage = "rankweave merge INPUT... [OPTIONS]",
    .description =
        "Writes one trace of the inputs, and leaves them as they are. An INPUT is:\n"
        "- a trace, or a folder of traces: JSON from PyTorch, SGLang, vLLM or any other tool, "
        ".pftrace, or .rwv\n"
        "- an OTF2 archive, as Score-P or EZTrace writes it: its .otf2 file, or the folder that "
        "holds that\n"
        "- the spools of a job that has crashed, is still running, or did not gather: a file, a "
        "run's folder, or a folder of runs, of which the newest is taken",
    .options = {options, input_options},
    .examples = {{"Get the trace of a job that crashed",
                  "rankweave merge job.json.gz.spool -o job.json.gz"},
                 {"Join the per-rank traces of one SGLang profile",
                  "rankweave merge profiles/ --profile-id 1769071195.6634595"},
                 {"Write an OTF2 archive for Vampir or Scalasca",
                  "rankweave merge job.rwv -o job.otf2"},
                 {"Cut one second of eight ranks out of a large trace",
                  "rankweave merge job.rwv --ranks 0-7 --from 10min --to 601s -o piece.pftrace"}},
    .run = merge_inputs};
