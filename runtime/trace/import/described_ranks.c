#include "trace/import/described_ranks.h"

#include "base/utf8.h"
#include "trace/import/described_threads.h"
#include "trace/json_text/json_losses.h"
#include "trace/labels/label.h"

#include <errno.h>
#include <string.h>

enum {
    DESCRIPTION_VERSION = 1,
    DUMP_FLAGS = JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)
};

static int64_t integer_or(const json_t *object, const char *key, int64_t otherwise)
{
    const json_t *value = json_object_get(object, key);

    return json_is_integer(value) ? json_integer_value(value) : otherwise;
}

bool description_is_usable(const json_t *run)
{
    const json_t *ranks = json_object_get(run, "ranks");
    int64_t world_size = integer_or(run, "world_size", 0), last = -1;

    for (size_t i = 0; i < json_array_size(ranks); i++) {
        int64_t rank = integer_or(json_array_get(ranks, i), "rank", -1);

        if (rank <= last)
            return false;
        last = rank;
    }
    return integer_or(run, "format", 0) == DESCRIPTION_VERSION && last >= 0 && last < world_size &&
           world_size <= RANK_LIMIT;
}

static bool add_detail(details_buffer *buffer, const char *key, const json_t *value)
{
    struct detail detail = {key, DETAIL_INTEGER, .integer = json_integer_value(value)};
    char *dump = NULL;

    if (json_is_real(value)) {
        detail = (struct detail){key, DETAIL_REAL, .real = json_real_value(value)};
    } else if (json_is_boolean(value)) {
        detail = (struct detail){key, DETAIL_BOOL, .integer = json_is_true(value)};
    } else if (json_is_string(value)) {
        detail = (struct detail){key, DETAIL_STRING, .text = json_string_value(value),
                                 .length = json_string_length(value)};
    } else if (!json_is_integer(value)) {
        if (!(dump = json_dumps(value, DUMP_FLAGS)))
            return false;
        detail = (struct detail){key, DETAIL_JSON, .text = dump, .length = strlen(dump)};
    }
    bool added = details_add(buffer, &detail);
    free(dump);
    if (!added)
        errno = ENOMEM;
    return added;
}

/* Facts stand among the rank's other fields. */
static bool is_fact(const char *key)
{
    static const char others[] =
        " rank pid label coordinates host program system_pid finished mpi_ns events dropped "
        "damaged_blocks messages unmatched_messages unordered_messages moved_events "
        "largest_move_ns losses unrecorded_ns name metadata subprocesses clock ";
    size_t length = strlen(key);

    for (const char *at = others; at[1]; at = strchr(at + 1, ' '))
        if (strncmp(at + 1, key, length) == 0 && at[1 + length] == ' ')
            return false;
    return true;
}

static bool add_own_words(struct process *process, json_t *rank)
{
    const char *key;
    json_t *value;

    json_object_foreach(rank, key, value) if (is_fact(key) && !add_detail(&process->facts, key,
                                                                          value)) return false;
    json_object_foreach(json_object_get(rank, "metadata"), key,
                        value) if (!add_detail(&process->metadata, key, value)) return false;
    return true;
}

/* Small enough for sums over all ranks. */
static int64_t count_at(const json_t *object, const char *key)
{
    return MIN(MAX(integer_or(object, key, 0), 0), INT64_MAX / RANK_LIMIT);
}

static struct rank_outcome outcome_in(const json_t *run, const json_t *rank)
{
    const json_t *clock = json_object_get(rank, "clock");
    struct losses losses = losses_in_json(json_object_get(rank, "losses"));
    struct rank_outcome outcome = {
        .unix_time_ns = integer_or(run, "unix_time_ns", 0),
        .clock_error_ns = json_object_get(clock, "error_ns")
                              ? integer_or(clock, "error_ns", UNKNOWN)
                              : integer_or(run, "clock_error_ns", UNKNOWN),
        .has_several_clocks = integer_or(run, "clock_error_ns", UNKNOWN) != 0,
        .dropped = count_at(rank, "dropped"),
        .damaged_blocks = count_at(rank, "damaged_blocks"),
        .unmatched = count_at(rank, "unmatched_messages"),
        .unordered = count_at(rank, "unordered_messages"),
        .moved = count_at(rank, "moved_events"),
        .largest_move_ns = count_at(rank, "largest_move_ns"),
        .unnamed = (int64_t)losses.counts[LOSS_UNNAMED_EVENTS],
        .uncertain = (int64_t)losses.counts[LOSS_UNCERTAIN_CALLS],
        .stopped_ns = losses.first_stop_ns,
        .unrecorded_ns = integer_or(rank, "unrecorded_ns", 0),
        .has_wrapped = losses.counts[LOSS_OVERWRITING_RANKS] != 0,
    };

    for (enum axis axis = 0; axis < AXIS_COUNT; axis++)
        outcome.coordinates[axis] =
            integer_or(json_object_get(rank, "coordinates"), axis_name(axis), LABEL_UNKNOWN);
    return outcome;
}

static bool restore_process(struct process *process, const json_t *run, json_t *rank)
{
    const json_t *clock = json_object_get(rank, "clock");

    process->rank = (int32_t)integer_or(rank, "rank", 0);
    process->world_size = (int32_t)integer_or(run, "world_size", 0);
    process->system_id = integer_or(rank, "system_pid", 0);
    process->finished = json_is_true(json_object_get(rank, "finished"));
    process->outcome = outcome_in(run, rank);
    utf8_copy(process->id, sizeof process->id, text_at(run, "id"));
    utf8_copy(process->layout, sizeof process->layout, text_at(run, "layout"));
    utf8_copy(process->host, sizeof process->host, text_at(rank, "host"));
    utf8_copy(process->program, sizeof process->program, text_at(rank, "program"));
    utf8_copy(process->name, sizeof process->name, text_at(rank, "name"));
    return add_own_words(process, rank) &&
           (!json_is_object(clock) || (process->clock_description = json_dumps(clock, DUMP_FLAGS)));
}

/* Gives the events of the item's pid to this output. NULL if there are none, and no metadata. */
static struct given_pid *claim_pid(struct catalog *catalog, const json_t *item, size_t output,
                                   size_t subprocess)
{
    const json_t *value = json_object_get(item, "pid");
    uint32_t number = catalog_find_pid(
        catalog, &(struct import_id){json_integer_value(value), json_string_value(value)});

    if (number == NO_NUMBER)
        return NULL;
    catalog->pids.items[number].output = (uint32_t)output;
    catalog->pids.items[number].subprocess = (uint32_t)subprocess;
    return &catalog->pids.items[number];
}

static bool restore_subprocesses(struct import *import, const json_t *rank, size_t output)
{
    const json_t *list = json_object_get(rank, "subprocesses");

    claim_pid(&import->catalog, rank, output, 0);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        const struct given_pid *pid = claim_pid(&import->catalog, item, output, i + 1);
        struct subprocess subprocess = {
            .system_id = integer_or(item, "system_pid", 0),
            .name = (char *)text_at(item, "name"),
            .labels = pid && pid->labels ? pid->labels : text_at(item, "labels"),
            .pid_text = text_at(item, "system_pid"),
            .sort_index = (int32_t)integer_or(item, "sort_index", UNKNOWN),
        };

        if (!process_add_subprocess(&import->outputs.items[output].process, subprocess))
            return false;
    }
    return true;
}

/* Someone has added these to the file. They go to the first rank. */
static bool adopt_other_pids(struct import *import)
{
    for (size_t i = 0; i < import->catalog.pids.count; i++) {
        struct given_pid *pid = &import->catalog.pids.items[i];

        if (pid->subprocess == NO_NUMBER && !adopt_pid(&import->outputs.items[0].process, pid))
            return false;
    }
    return true;
}

bool add_described_ranks(struct import *import, const json_t *run)
{
    const json_t *ranks = json_object_get(run, "ranks");

    if (!ARRAY_EXTEND(import->outputs, json_array_size(ranks)))
        return false;
    for (size_t i = 0; i < import->outputs.count; i++)
        if (!restore_process(&import->outputs.items[i].process, run, json_array_get(ranks, i)) ||
            !restore_subprocesses(import, json_array_get(ranks, i), i))
            return false;
    return adopt_other_pids(import) && add_described_threads(import);
}
