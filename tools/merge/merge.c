#include "merge/merge.h"

#include "base/files.h"
#include "base/wording.h"
#include "input/offline.h"
#include "input/spool_nccl.h"
#include "input/traces/top_level_keys.h"
#include "merge/archive_export.h"
#include "trace/output/source_keys.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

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

bool merge_write(struct merge_result *result, struct pipeline_input request,
                 const struct named_output *output)
{
    const struct inputs *inputs = result->inputs;
    char default_output[PATH_MAX];
    struct merged_keys keys;

    if (!request.output_path) {
        choose_default_name(inputs, result->source, default_output);
        request.output_path = default_output;
        request.format = FORMAT_JSON_GZIP;
        request.keeps_existing = true;
    }
    if (!selects_a_rank(inputs, &request.selection) || !spares_inputs(output, inputs))
        return false;
    bool written = merge_keys(&inputs->traces, &keys) || out_of_memory();

    request.written_path = result->output_path;
    pass_on_keys(&inputs->traces, &keys, &request);
    written = written && (text_ends_with(request.output_path, OTF2_ENDING)
                              ? export_archive
                              : run_offline)(inputs, request, &result->summary);
    result->device_count = keys.device_count;
    merged_keys_free(&keys);
    return written;
}

void merge_advise(const struct merge_result *result, const struct pipeline_input *request)
{
    if (!result->summary.total.events && !selection_is_everything(&request->selection))
        notice("the selection holds no event; the whole run lasts %s",
               duration((uint64_t)result->summary.duration_ns).text);
    if (!request->layout)
        suggest_layout(result->inputs);
    inputs_name_missing_ranks(result->inputs);
}
