/* Makes one reader for each rank, and tells it what the merge has found out. */
#include "input/traces/alignment.h"
#include "input/traces/placed_reader.h"
#include "input/traces/statements.h"
#include "trace/assembly/combined_reader.h"
#include "trace/json_text/json_values.h"
#include "trace/pipeline/selection.h"

#include <stdio.h>
#include <string.h>

static int compare_parts(const void *left, const void *right)
{
    const struct rank_part *a = left, *b = right;
    int32_t difference = (*a->reader)->process.rank - (*b->reader)->process.rank;

    return difference ?: COMPARE(a->file_index, b->file_index);
}

static char *text_of(json_t *value)
{
    char *text = value ? json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(15)) : NULL;

    json_decref(value);
    return text;
}

static bool add_json_fact(struct process *process, const char *key, const char *value,
                          bool is_field)
{
    return details_add(&process->facts, &(struct detail){key, DETAIL_JSON, is_field, .text = value,
                                                         .length = strlen(value)});
}

static bool name_sources(struct process *process, const struct rank_part *parts, size_t count)
{
    json_t *names = json_array();

    for (size_t i = 0; i < count; i++)
        names = with_item(names, any_string(base_name(parts[i].file->path)));
    char *text = text_of(names);
    bool named = text && add_json_fact(process, SOURCE_FILES_FACT, text, false);

    free(text);
    return named;
}

/* So that they survive in a native trace, as far as they fit. */
static void keep_keys(struct process *process, const struct rank_part *part)
{
    struct trace_file *file = part->file;

    if (trace_file_stores_model(file) || part->reader != file->readers.items)
        return;
    for (size_t i = 0; i < file->keys.count; i++)
        file->has_oversize_keys |=
            process->facts.count + strlen(file->keys.items[i].value) >= DETAILS_SIZE_LIMIT / 2 ||
            !add_json_fact(process, file->keys.items[i].key, file->keys.items[i].value, true);
}

static void add_label(struct rank_outcome *outcome, const struct label *label)
{
    for (enum axis axis = 0; axis < AXIS_COUNT; axis++)
        if (outcome->coordinates[axis] < 0)
            outcome->coordinates[axis] = label->coordinate[axis];
}

static void sum_up_outcome(const struct trace_set *set, struct process *process,
                           const struct rank_part *parts, size_t count)
{
    struct rank_outcome *outcome = &process->outcome;
    int64_t own_error_ns = parts[0].file->is_ours ? outcome->clock_error_ns : 0, error_ns = 0;

    outcome->unix_time_ns = set->unix_time_ns;
    for (const struct rank_part *part = parts; part < parts + count; part++) {
        const struct trace_file *file = part->file;

        error_ns =
            MIN(error_ns, file->clock.error_ns) < 0 ? UNKNOWN : MAX(error_ns, file->clock.error_ns);
        outcome->has_several_clocks |= file->method != ALIGNED_AS_REFERENCE;
        add_label(outcome, &file->label);
        if (part->reader == file->readers.items) {
            outcome->dropped += (int64_t)file->findings.skipped.count;
            outcome->damaged_blocks += file->findings.cut.reason != NULL;
        }
    }
    outcome->clock_error_ns =
        MIN(error_ns, own_error_ns) < 0 ? UNKNOWN : error_ns + MIN(own_error_ns, NO_BOUND_NS);
}

static void read_host(struct process *process, const struct trace_file *file)
{
    const char *text = trace_file_key(file, "host_name");
    json_t *host = text ? json_loads(text, JSON_DECODE_ANY, NULL) : NULL;

    if (json_is_string(host))
        snprintf(process->host, sizeof process->host, "%s", json_string_value(host));
    json_decref(host);
}

/* A rank that is joined from our pieces reaches as far as all of them, in the merged times. */
static bool place_pieces(struct process *process, const struct rank_part *parts, size_t count)
{
    struct piece_range range = {INT64_MAX, 0};
    details_buffer facts = {0};

    if (!parts->file->is_ours)
        return true;
    for (const struct rank_part *part = parts; part < parts + count && part->file->is_ours;
         part++) {
        struct piece_range own = piece_range_of(&(*part->reader)->process);
        int64_t from_ns = merged_time_ns(part->file, MIN(own.from_ns, NO_BOUND_NS));
        int64_t to_ns = merged_time_ns(part->file, MIN(own.to_ns, NO_BOUND_NS));

        range.from_ns = MIN(range.from_ns, own.from_ns ? from_ns : 0);
        range.to_ns = MAX(range.to_ns, own.to_ns ? to_ns : INT64_MAX);
    }
    range.to_ns = range.to_ns < INT64_MAX ? range.to_ns : 0;
    if (!piece_facts_make(&facts, process, range))
        return false;
    ARRAY_FREE(process->facts);
    process->facts = facts;
    return true;
}

static bool describe(const struct trace_set *set, const struct rank_part *parts, size_t count)
{
    struct process *process = &(*parts[0].reader)->process;
    struct trace_file *file = parts[0].file;

    process->world_size = set->world_size;
    sum_up_outcome(set, process, parts, count);
    for (size_t i = 0; i < count; i++)
        keep_keys(process, &parts[i]);
    if (set->files.count == 1 && file->is_ours)
        return true;
    memcpy(process->id, set->id, sizeof process->id);
    if (!file->is_ours)
        read_host(process, file);
    if (!file->is_ours || file->method != ALIGNED_AS_REFERENCE) {
        free(process->clock_description);
        if (!(process->clock_description = text_of(describe_alignment(file))))
            return false;
    }
    return place_pieces(process, parts, count) && name_sources(process, parts, count);
}

struct reader *join_parts(const struct rank_part *parts, size_t count)
{
    struct reader_part *placed = calloc(count, sizeof *placed);
    struct reader *joined = NULL;
    size_t done = 0;

    for (; placed && done < count; done++) {
        struct reader *reader = *parts[done].reader;

        *parts[done].reader = NULL;
        if (!parts[done].file->is_ours)
            import_reader_shift(reader, 0, parts[done].file_index + 1);
        if (!(placed[done].reader = placed_reader_open(reader, parts[done].file)))
            break;
    }
    if (placed && done == count)
        joined = count == 1 ? placed[0].reader : combined_reader_open(placed, count);
    else
        while (done--)
            placed[done].reader->close(placed[done].reader);
    free(placed);
    return joined;
}

bool join_ranks(struct trace_set *set)
{
    ARRAY(struct rank_part) parts = {0};
    bool joined = true;

    for (size_t index = 0; index < set->files.count; index++) {
        struct trace_file *file = set->files.items[index];

        for (size_t i = 0; joined && i < file->readers.count; i++)
            joined = ARRAY_PUSH(parts, (struct rank_part){file, index, &file->readers.items[i]});
    }
    if ((joined = joined && parts.count && ARRAY_RESERVE(set->ranks, parts.count)))
        qsort(parts.items, parts.count, sizeof *parts.items, compare_parts);
    for (size_t at = 0, count; joined && at < parts.count; at += count) {
        const struct rank_part *first = &parts.items[at];

        for (count = 1; at + count < parts.count &&
                        (*first[count].reader)->process.rank == (*first->reader)->process.rank;)
            count++;
        struct reader *reader =
            describe(set, first, count) ? (set->join_elsewhere ?: join_parts)(first, count) : NULL;

        if ((joined = reader))
            set->ranks.items[set->ranks.count++] = (struct trace_rank){first->file->path, reader};
    }
    ARRAY_FREE(parts);
    return joined || out_of_memory();
}
