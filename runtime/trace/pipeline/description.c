#include "trace/pipeline/description.h"

#include "trace/json_text/json_losses.h"
#include "trace/model/meaning_words.h"
#include "trace/pipeline/timeline.h"

#include <math.h>
#include <string.h>

enum {
    DESCRIPTION_VERSION = 1,
    /* Per rank. A program may make a communicator in every step. */
    DESCRIBED_COMM_LIMIT = 4096
};

/* jansson overlooks a failure to write a key, so it is remembered here. */
struct appending {
    json_text *text;
    bool out_of_memory;
};

static int append_bytes(const char *bytes, size_t size, void *context)
{
    struct appending *appending = context;
    json_text *text = appending->text;

    appending->out_of_memory |= !ARRAY_RESERVE(*text, text->count + size + 1);
    if (appending->out_of_memory)
        return -1;
    memcpy(text->items + text->count, bytes, size);
    text->count += size;
    return 0;
}

static bool append(json_text *text, const char *prefix, json_t *value)
{
    struct appending appending = {text, false};
    bool appended = value && append_bytes(prefix, strlen(prefix), &appending) == 0 &&
                    json_dump_callback(value, append_bytes, &appending,
                                       JSON_COMPACT | JSON_REAL_PRECISION(15)) == 0;

    json_decref(value);
    return appended && !appending.out_of_memory;
}

static json_t *with_tally(json_t *object, const struct tally *tally)
{
    const struct {
        const char *key;
        uint64_t value;
    } fields[] = {
        {"events", tally->events},
        {"dropped", tally->dropped},
        {"damaged_blocks", tally->damaged_blocks},
        {"messages", tally->messages},
        {"unmatched_messages", tally->unmatched},
        {"unordered_messages", tally->unordered},
        {"moved_events", tally->moved},
        {"largest_move_ns", (uint64_t)tally->largest_move_ns},
    };

    for (size_t i = 0; i < COUNT_OF(fields); i++)
        object = with_field(object, fields[i].key, json_integer((json_int_t)fields[i].value));
    return with_field(object, "losses", json_of_losses(&tally->losses));
}

bool describe_run(json_text *text, const struct job *job, const struct summary *summary)
{
    json_t *missing = json_array();

    for (int32_t rank = 0; rank < summary->world_size; rank++)
        if (team_member_of(job->team, rank) < 0)
            missing = with_item(missing, json_integer(rank));
    json_t *run = json_pack(
        "{si si ss so so si so so sI}", "format", DESCRIPTION_VERSION, "event_format",
        EVENT_FORMAT_VERSION, "version", RANKWEAVE_VERSION, "id", any_string(job->input->id),
        "layout", any_string(job->input->layout), "world_size", summary->world_size,
        "missing_ranks", missing, "clock_error_ns", known_or_null(summary->clock_error_ns),
        "unix_time_ns", (json_int_t)job_unix_time_ns(job));
    if (!append(text, "", with_tally(run, &summary->total)))
        return false;
    text->count--;
    return true;
}

static json_t *markers_of(const struct job *job, struct job_rank *rank,
                          const struct marker *markers, size_t count)
{
    json_t *list = json_array();

    for (size_t i = 0; i < count; i++) {
        const struct marker *marker = &markers[i];
        int64_t offset_ns = clock_model_offset(&rank->clock, marker->local_ns);
        list = with_item(
            list,
            json_pack("[I o o I]", (json_int_t)(marker->local_ns + offset_ns - job->origin_ns),
                      marker->low_ns == -NO_BOUND_NS ? json_null() : json_integer(marker->low_ns),
                      marker->high_ns == NO_BOUND_NS ? json_null() : json_integer(marker->high_ns),
                      (json_int_t)offset_ns));
    }
    return list;
}

static const char *method_of(const struct job_rank *rank)
{
    if (rank->is_reference)
        return "reference";
    if (rank->clock.error_ns == UNKNOWN)
        return "wall";
    if (!rank->inferred_markers.count)
        return "sync";
    return rank->process->markers.count ? "sync+messages" : "messages";
}

static json_t *clock_of(const struct job *job, struct job_rank *rank)
{
    const struct process *process = rank->process;
    const char *stored = process->clock_description;
    if (process->is_final) {
        json_t *clock = stored ? json_loads(stored, 0, NULL) : NULL;
        return clock ? clock : json_object();
    }
    const struct knot *first = rank->clock.knots.count ? rank->clock.knots.items : NULL;
    json_t *clock = json_pack("{so ss si sI sf so}", "source", any_string(process->clock_name),
                              "method", method_of(rank), "same_as_rank", process->clock_owner,
                              "offset_ns", (json_int_t)(first ? first->offset_ns : 0), "drift_ppm",
                              round(rank->clock.drift * 1e12) / 1e6, "error_ns",
                              known_or_null(rank->clock.error_ns));

    if (process->clock_owner != process->rank)
        return clock;
    clock = with_field(clock, "markers",
                       markers_of(job, rank, process->markers.items, process->markers.count));
    return with_field(
        clock, "message_markers",
        markers_of(job, rank, rank->inferred_markers.items, rank->inferred_markers.count));
}

bool describe_clock(json_text *text, const struct job *job, struct job_rank *rank)
{
    return append(text, "", clock_of(job, rank));
}

static json_t *pid_of(const struct shown_process *shown)
{
    return shown->pid_text ? any_string(shown->pid_text) : json_integer(shown->pid);
}

static json_t *subprocesses_of(const struct job_rank *rank)
{
    json_t *list = json_array();

    for (size_t i = 0; i < rank->process->subprocesses.count; i++) {
        const struct subprocess *subprocess = &rank->process->subprocesses.items[i];
        json_t *item = json_pack("{so so so}", "pid", pid_of(&rank->showing.processes[i + 1]),
                                 "name", any_string(subprocess->name), "system_pid",
                                 *subprocess->pid_text ? any_string(subprocess->pid_text)
                                                       : json_integer(subprocess->system_id));

        /* No event holds the labels of one that is not shown. */
        if (!rank->showing.processes[i + 1].name && *subprocess->labels)
            item = with_field(item, "labels", any_string(subprocess->labels));
        if (subprocess->sort_index != UNKNOWN)
            item = with_field(item, "sort_index", json_integer(subprocess->sort_index));
        list = with_item(list, item);
    }
    return list;
}

/* What the program said of itself, and what else the rank has beyond MPI's view of it. */
static json_t *with_own_words(json_t *object, const struct job_rank *rank)
{
    const struct process *process = rank->process;
    json_t *facts = object_of(details_in(&process->facts));

    /* Not json_object_update_missing(), which overlooks a failed allocation. */
    for (void *at = json_object_iter(facts); at; at = json_object_iter_next(facts, at))
        if (!json_object_get(object, json_object_iter_key(at)))
            object = with_field(object, json_object_iter_key(at),
                                json_incref(json_object_iter_value(at)));
    if (!facts) {
        json_decref(object);
        object = NULL;
    }
    json_decref(facts);
    object = with_field(object, "name", any_string(process->name));
    object = with_field(object, "metadata", object_of(details_in(&process->metadata)));
    return with_field(object, "subprocesses", subprocesses_of(rank));
}

/* The first member that is in the trace, among the group's first `count`; or UNKNOWN. */
static int32_t first_present(const struct job *job, const struct group *group, int32_t count)
{
    for (size_t i = 0; group && i < group->runs.count; i++) {
        const struct group_run *run = &group->runs.items[i];

        for (int32_t step = 0; step < run->ranks.count && run->start + step < count; step++) {
            int64_t rank = run->ranks.first + (int64_t)run->ranks.stride * step;
            if (rank >= 0 && rank < RANK_LIMIT && team_member_of(job->team, (int32_t)rank) >= 0)
                return (int32_t)rank;
        }
    }
    return UNKNOWN;
}

/* Each communicator is described once, by its first member that is in the trace. */
static bool describes(const struct job *job, const struct process *process, uint32_t index)
{
    const struct comm *comm = process_comm(process, index);
    const struct group *group = comm ? process_group(process, comm->group) : NULL;

    if (!comm || comm->id == COMM_ID_SELF ||
        (group ? first_present(job, group, comm->own_rank) != UNKNOWN : comm->own_rank != 0))
        return false;
    int32_t remote_leader =
        comm->remote_group
            ? first_present(job, process_group(process, comm->remote_group), RANK_LIMIT)
            : UNKNOWN;
    return remote_leader == UNKNOWN || remote_leader > process->rank;
}

static json_t *with_unlisted_comms(json_t *object, const struct job *job,
                                   const struct process *process)
{
    json_int_t unlisted = -DESCRIBED_COMM_LIMIT;

    for (uint32_t index = 1; index < process->comms.count; index++)
        unlisted += describes(job, process, index);
    return unlisted > 0 ? with_field(object, "unlisted_communicators", json_integer(unlisted))
                        : object;
}

bool describe_rank(json_text *text, const struct job *job, struct job_rank *rank)
{
    const struct process *process = rank->process;

    if (!rank->stream)
        return true;
    json_t *coordinates = json_object();
    for (enum axis axis = 0; axis < AXIS_COUNT; axis++)
        if (rank->label.coordinate[axis] != LABEL_UNKNOWN)
            coordinates = with_field(coordinates, axis_name(axis),
                                     json_integer(rank->label.coordinate[axis]));
    json_t *object =
        json_pack("{si so ss so so so sI sb sI}", "rank", process->rank, "pid",
                  pid_of(&rank->showing.processes[0]), "label", rank->label_text, "coordinates",
                  coordinates, "host", any_string(process->host), "program",
                  any_string(process->program), "system_pid", (json_int_t)process->system_id,
                  "finished", process->finished, "mpi_ns", (json_int_t)rank->tally.mpi_ns);
    object = with_field(object, "unrecorded_ns", json_integer(outcome_of(job, rank).unrecorded_ns));
    object = with_unlisted_comms(object, job, process);
    object = with_own_words(with_tally(object, &rank->tally), rank);
    return append(text, ",\n", with_field(object, "clock", clock_of(job, rank)));
}

static json_t *runs_of(const struct group *group)
{
    json_t *list = json_array();

    for (size_t i = 0; group && i < group->runs.count; i++) {
        const struct rank_run *run = &group->runs.items[i].ranks;
        list = with_item(list, json_pack("{so si si}", "first", known_or_null(run->first), "stride",
                                         run->stride, "count", run->count));
    }
    return list;
}

static bool describe_comms_of_sort(json_text *text, const struct job *job,
                                   const struct process *process, bool are_windows_and_files,
                                   int *room)
{
    for (uint32_t index = 1; index < process->comms.count && *room; index++) {
        const struct comm *comm = &process->comms.items[index];

        if ((comm->kind == COMM_OF_WINDOW || comm->kind == COMM_OF_FILE) != are_windows_and_files ||
            !describes(job, process, index))
            continue;
        char id[COMM_ID_TEXT_SIZE];
        comm_id_text(comm->id, id);
        json_t *item = json_pack("{ss so so}", "id", id, "name",
                                 comm->name ? any_string(comm->name) : json_null(), "members",
                                 runs_of(process_group(process, comm->group)));
        if (comm->kind != COMM_OF_MPI)
            item = with_field(item, "kind", json_string(comm_kind_word(comm->kind)));
        if (comm->remote_group)
            item = with_field(item, "remote_members",
                              runs_of(process_group(process, comm->remote_group)));
        if (!append(text, ",\n", item))
            return false;
        --*room;
    }
    return true;
}

/* A program may open thousands of files, which must not take the room of its communicators. */
bool describe_comms(json_text *text, const struct job *job, struct job_rank *rank)
{
    int room = DESCRIBED_COMM_LIMIT;

    return describe_comms_of_sort(text, job, rank->process, false, &room) &&
           describe_comms_of_sort(text, job, rank->process, true, &room);
}
