/* `rankweave merge`: spools or traces in, all or part of them out. */
#include "base/files.h"
#include "base/output_path.h"
#include "base/settings.h"
#include "base/wording.h"
#include "cli/input_options.h"
#include "cli/merge_summary.h"
#include "cli/option_values.h"
#include "cli/options.h"
#include "cli/output_guard.h"
#include "input/offline.h"
#include "input/spool_nccl.h"
#include "input/traces/top_level_keys.h"
#include "trace/output/source_keys.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

struct merge {
    struct inputs inputs;
    struct pipeline_input request;
    const struct words *words;
    struct named_output output;
    bool keeps_going, prints_json;
};

static const struct command_option options[] = {
    {"output", 'o', "FILE", ".json.gz, .json, .pftrace or .rwv (merged-ID.trace.json.gz)"},
    {"layout", 'l', "SPEC", "labels the ranks, in place of the inputs' labels"},
    {"ranks", 'r', "LIST", "only these ranks, such as 0,8-15"},
    {"from", 'f', "TIME", "only from this time of the trace on, such as 90s or 1500ms"},
    {"to", 't', "TIME", "only up to this time"},
    {"category", 'c', "LIST", "only these categories, such as mpi or kernel"},
    {"array", 'a', NULL, "JSON as a bare array of events"},
    {"sglang-pids", 's', NULL, "JSON with SGLang's pids, such as \"[TP00-DP01] 1234\""},
    {"keep-going", 'k', NULL, "exit with 0 even if an input is unreadable or cut short"},
    {"json", 'j', NULL, "the summary for scripts"},
    {0}};

static const char *take_option(void *context, int option, const char *value)
{
    struct merge *merge = context;
    struct pipeline_input *request = &merge->request;
    struct selection *selection = &request->selection;

    switch (option) {
    case 'o':
        request->output_path = merge->inputs.traces.options.output_path = value;
        name_output(&merge->output, value, merge->words);
        /* The likes of /dev/stdout have no ending to choose by. */
        request->format = format_of_name(value, NULL)
                              ?: output_path_is_stream(value) ? FORMAT_JSON
                                                              : FORMAT_NONE;
        return request->format ? NULL : output_name_problem(value);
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

static bool selects_a_rank(const struct inputs *inputs, const struct selection *selection)
{
    for (size_t i = 0; i < inputs->ranks.count; i++)
        if (selection_has_rank(selection, inputs->ranks.items[i].reader->process.rank))
            return true;
    notice("--ranks selects none of the input's %s", counted(inputs->ranks.count, "rank").text);
    return false;
}

/* SGLang's users look for the trace beside its sources. */
static void choose_default_name(const struct inputs *inputs, const char *source,
                                char path[PATH_MAX])
{
    const char *id = inputs->traces.options.profile_id ? inputs->traces.id
                                                       : inputs->ranks.items[0].reader->process.id;
    struct stat status;
    bool is_beside =
        inputs->traces.options.profile_id && stat(source, &status) == 0 && S_ISDIR(status.st_mode);

    path_format(path, "%s%s", is_beside ? source : "",
                is_beside && !text_ends_with(source, "/") ? "/" : "");
    size_t length = strlen(path);

    snprintf(path + length, PATH_MAX - length, "merged-%s.trace.json.gz", id);
    for (char *slash; (slash = strchr(path + length, '/'));)
        *slash = '_';
}

static void pass_on_keys(const struct trace_set *set, const struct merged_keys *keys,
                         struct pipeline_input *request)
{
    const struct format *format = &formats[request->format];
    const struct writer *writer = request->as_array ? format->array_writer : format->writer;
    bool fit = true;

    if (writer->describe) {
        FOR_EACH_FILE (set, file)
            fit &= !file->has_oversize_keys;
    } else if (!writer->keeps_other_members) {
        fit = strlen(keys->top_level ?: "") + strlen(keys->metadata ?: "") <= SOURCE_KEYS_LIMIT;
    }
    if (!fit) {
        notice("left out top-level keys that are too large for this format; a JSON object, "
               "without --array, keeps all");
        return;
    }
    request->top_level_members = keys->top_level;
    request->metadata_members = keys->metadata;
}

static bool write_trace(struct merge *merge, const char *source)
{
    struct pipeline_input request = merge->request;
    struct inputs *inputs = &merge->inputs;
    char default_output[PATH_MAX], written_path[PATH_MAX];
    struct merged_keys keys;
    struct summary summary;

    if (!request.output_path) {
        choose_default_name(inputs, source, default_output);
        request.output_path = default_output;
        request.format = FORMAT_JSON_GZIP;
        request.keeps_existing = true;
    }
    if (!selects_a_rank(inputs, &request.selection) || !spares_inputs(&merge->output, inputs))
        return false;
    bool written = merge_keys(&inputs->traces, &keys) || out_of_memory();

    request.written_path = written_path;
    pass_on_keys(&inputs->traces, &keys, &request);
    written = written && run_offline(inputs, request, &summary);
    struct merge_result result = {inputs, &summary, written_path, source, keys.device_count};

    keep_printing_out_of(request.output_path);
    merged_keys_free(&keys);
    if (!written || (merge->prints_json && !print_merge_json(&result)))
        return false;
    if (!merge->prints_json)
        print_merge_summary(&result);
    if (!summary.total.events && !selection_is_everything(&request.selection))
        notice("the selection holds no event; the whole run lasts %s",
               duration((uint64_t)summary.duration_ns).text);
    if (!request.layout)
        suggest_layout(inputs);
    inputs_name_missing_ranks(inputs);
    return inputs_are_intact(inputs) || merge->keeps_going;
}

static int merge_inputs(struct words words)
{
    struct merge merge = {.words = &words, .output = {.option = "-o", .is_trace = true}};
    int status = read_options(&words, &merge);

    if (status == KEEP_GOING)
        status = may_write(&merge.output, &words) &&
                         inputs_open(&merge.inputs, words.items, words.count) &&
                         write_trace(&merge, words.items[0])
                     ? EXIT_SUCCESS
                     : EXIT_FAILURE;
    inputs_close(&merge.inputs);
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
        "- the spools of a job that has crashed, is still running, or did not gather: a file, a "
        "run's folder, or a folder of runs, of which the newest is taken",
    .options = {options, input_options},
    .examples = {{"Get the trace of a job that crashed",
                  "rankweave merge job.json.gz.spool -o job.json.gz"},
                 {"Join the per-rank traces of one SGLang profile",
                  "rankweave merge profiles/ --profile-id 1769071195.6634595"},
                 {"Cut one second of eight ranks out of a large trace",
                  "rankweave merge job.rwv --ranks 0-7 --from 10min --to 601s -o piece.pftrace"}},
    .run = merge_inputs};
