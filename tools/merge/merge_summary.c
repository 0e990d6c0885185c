#include "merge/merge_summary.h"

#include "base/wording.h"
#include "input/traces/alignment.h"
#include "terminal/printing.h"
#include "trace/json_text/json_losses.h"

#include <stdio.h>

enum {
    FILES_LISTED = 16
};

struct totals {
    uint64_t read, repaired, skipped, moved, adjusted;
};

/* Only JSON and protobuf have events in the sense of Chrome's format. */
static struct totals totals_of(const struct merge_result *result)
{
    const struct trace_set *set = &result->inputs->traces;
    struct totals totals = {0};
    bool all_count = set->files.count;

    FOR_EACH_FILE (set, file) {
        all_count &= !trace_file_stores_model(file);
        totals.read += file->totals.events;
        totals.repaired += file->findings.repaired.count + file->totals.repaired;
        totals.skipped += file->findings.skipped.count;
        totals.moved += file->totals.moved;
        totals.adjusted += file->totals.adjusted;
    }
    totals.read = all_count ? totals.read : result->summary.total.events;
    return totals;
}

static void print_sources(const struct merge_result *result)
{
    const struct trace_set *set = &result->inputs->traces;
    struct totals totals = totals_of(result);

    print_line("profile %s: read %s, %s, the properties of %s", set->id,
               counted(set->files.count, "file").text, counted(totals.read, "event").text,
               counted(result->device_count, "device").text);
    for (size_t i = 0; i < MIN(set->files.count, FILES_LISTED); i++)
        print_line("  %s", set->files.items[i]->path);
    if (set->files.count > FILES_LISTED)
        print_line("  and %zu more; --json lists all", set->files.count - FILES_LISTED);
    if (totals.moved)
        print_line("moved %s to extra tracks", counted(totals.moved, "overlapping slice").text);
    if (totals.adjusted)
        print_line("adjusted the ends of %s that overlapped by little; see their given_duration_ns",
                   counted(totals.adjusted, "slice").text);
}

static void print_method(const struct trace_set *set, enum alignment_method method,
                         const char *evidence, const char *noun)
{
    uint64_t files = 0, error_ns = 0, shift_ns = 0;
    size_t least = SIZE_MAX;

    FOR_EACH_FILE (set, file) {
        if (file->method != method)
            continue;
        files++;
        least = MIN(least, file->evidence);
        error_ns = MAX(error_ns, (uint64_t)file->residual_ns);
        shift_ns = MAX(shift_ns, (uint64_t)llabs(alignment_offset_ns(file)));
    }
    if (files)
        print_line("aligned %s by %sat least %s, to within %s; the largest shift is %s",
                   counted(files, "file").text, evidence, counted(least, noun).text,
                   duration(error_ns).text, duration(shift_ns).text);
}

static void print_objections(const struct trace_set *set)
{
    rank_list ranks = {0};

    for (size_t i = 0; i < set->files.count; i++) {
        const char *why_declined = set->files.items[i]->why_declined;
        size_t first = 0;

        while (why_declined && set->files.items[first]->why_declined != why_declined)
            first++;
        if (!why_declined || first < i)
            continue;
        ranks.count = 0;
        FOR_EACH_FILE (set, file)
            if (file->why_declined == why_declined && !ARRAY_PUSH(ranks, file->rank))
                break;
        print_line("alignment declined for %s: %s", ranks_named(ranks.items, ranks.count).text,
                   why_declined);
    }
    ARRAY_FREE(ranks);
}

void print_merge_summary(const struct merge_result *result)
{
    const struct trace_set *set = &result->inputs->traces;

    summary_print(&result->summary, result->output_path, result->source, print_line);
    if (!set->files.count || (set->files.count == 1 && set->files.items[0]->is_ours))
        return;
    print_method(set, ALIGNED_BY_MARKERS, "", "sync marker");
    print_method(set, ALIGNED_BY_COLLECTIVES, "the ends of ", "collective");
    print_objections(set);
    print_sources(result);
}

static json_t *source_names(const struct inputs *inputs)
{
    json_t *names = json_array();

    FOR_EACH_FILE (&inputs->traces, file)
        names = with_item(names, any_string(base_name(file->path)));
    for (size_t i = 0; i < inputs->paths.count; i++)
        names = with_item(names, any_string(base_name(inputs->paths.items[i])));
    return names;
}

static bool is_damaged(const struct inputs *inputs, const char *path)
{
    for (size_t i = 0; i < inputs->ranks.count; i++)
        if (inputs->ranks.items[i].reader->process.damaged_blocks &&
            inputs->ranks.items[i].path == path)
            return true;
    return false;
}

static json_t *damaged_names(const struct inputs *inputs)
{
    const struct trace_set *set = &inputs->traces;
    json_t *names = json_array();

    for (size_t i = 0; i < set->unreadable.count; i++)
        names = with_item(names, any_string(base_name(set->unreadable.items[i]->path)));
    FOR_EACH_FILE (set, file)
        if (trace_file_is_cut_short(file) || is_damaged(inputs, file->path))
            names = with_item(names, any_string(base_name(file->path)));
    return names;
}

static json_t *alignments(const struct trace_set *set)
{
    json_t *list = json_array();

    FOR_EACH_FILE (set, file)
        list = with_item(list, with_field(with_field(describe_alignment(file), "file",
                                                     any_string(base_name(file->path))),
                                          "rank", json_integer(file->rank)));
    return list;
}

static json_t *missing_ranks(const struct inputs *inputs)
{
    rank_list missing = inputs_missing_ranks(inputs);
    json_t *list = json_array();

    for (size_t i = 0; i < missing.count; i++)
        list = with_item(list, json_integer(missing.items[i]));
    ARRAY_FREE(missing);
    return list;
}

bool print_merge_json(const struct merge_result *result)
{
    const struct inputs *inputs = result->inputs;
    const struct trace_set *set = &inputs->traces;
    const struct summary *summary = &result->summary;
    struct totals totals = totals_of(result);
    size_t file_count = set->files.count + inputs->paths.count;
    const struct {
        const char *key;
        json_t *value;
    } fields[] = {
        {"merged_file", any_string(result->output_path)},
        {"profile_id",
         any_string(set->options.profile_id ?: inputs->ranks.items[0].reader->process.id)},
        {"source_files", source_names(inputs)},
        {"total_files", json_integer((json_int_t)file_count)},
        {"total_events", json_integer((json_int_t)totals.read)},
        {"device_properties_count", json_integer((json_int_t)result->device_count)},
        {"ranks", json_integer(summary->ranks)},
        {"missing_ranks", missing_ranks(inputs)},
        {"events", json_integer((json_int_t)summary->total.events)},
        {"dropped", json_integer((json_int_t)summary->total.dropped)},
        {"losses", json_of_losses(&summary->total.losses)},
        {"repaired_events", json_integer((json_int_t)totals.repaired)},
        {"skipped_events", json_integer((json_int_t)totals.skipped)},
        {"damaged_files", damaged_names(inputs)},
        {"clock_error_ns", known_or_null(summary->clock_error_ns)},
        {"alignment", alignments(set)},
    };
    json_t *object = json_object();

    for (size_t i = 0; i < COUNT_OF(fields); i++)
        object = with_field(object, fields[i].key, fields[i].value);
    if (!object)
        return out_of_memory();
    json_dumpf(object, stdout, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    putchar('\n');
    json_decref(object);
    return true;
}
