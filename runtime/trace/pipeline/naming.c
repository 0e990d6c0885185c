#include "trace/pipeline/naming.h"

#include "trace/labels/layout.h"
#include "trace/pipeline/timeline.h"

/* A process with several GPUs in a communicator has no one place in it. */
static bool has_several_places(const struct process *process, const struct comm *comm)
{
    for (size_t i = 0; i < process->comms.count; i++)
        if (process->comms.items[i].id == comm->id &&
            process->comms.items[i].own_rank != comm->own_rank)
            return true;
    return false;
}

/* Where several communicators have an axis's name, the last one made holds. */
static struct label label_from_comm_names(const struct process *process)
{
    struct label label = label_none();

    for (size_t i = 0; i < process->comms.count; i++) {
        const struct comm *comm = &process->comms.items[i];
        enum axis axis = comm->name && comm->kind != COMM_OF_WINDOW ? axis_of_group_name(comm->name)
                                                                    : AXIS_COUNT;
        if (axis != AXIS_COUNT && !has_several_places(process, comm))
            label.coordinate[axis] = comm->own_rank;
    }
    return label;
}

static void label_ranks(struct job *job)
{
    const char *spec = job->input->layout;
    struct layout layout;
    char problem[256];
    int32_t ranks = job->input->layout_ranks ? job->input->layout_ranks : job->team->world_size;

    if (job->is_final && !job->input->overrides_labels) {
        FOR_EACH_RANK(job, rank)
        rank->label = label_stored_in(rank->process);
        return;
    }
    bool fits = *spec && layout_parse(spec, &layout, problem, sizeof problem) &&
                layout_fit(&layout, ranks, problem, sizeof problem);

    if (*spec && !fits && job->team->member == 0)
        notice("layout '%s': %s; the trace is written without labels", spec, problem);
    FOR_EACH_RANK(job, rank)
    {
        rank->label = fits    ? layout_label(&layout, rank->process->rank)
                      : *spec ? label_none()
                              : label_from_comm_names(rank->process);
        for (int axis = 0; axis < AXIS_COUNT && !job->input->overrides_labels; axis++)
            if (rank->process->given_coordinates[axis])
                rank->label.coordinate[axis] = rank->process->given_coordinates[axis] - 1;
    }
}

static bool agree_on_largest(struct job *job, struct label *largest)
{
    int64_t values[AXIS_COUNT];

    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        values[axis] = LABEL_UNKNOWN;
        FOR_EACH_RANK(job, rank)
        values[axis] = MAX(values[axis], rank->label.coordinate[axis]);
    }
    job_agree(job, values, AXIS_COUNT);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        largest->coordinate[axis] = (int32_t)values[axis];
    return !job->failed;
}

static void open_stream(struct collector *collector, struct job_rank *rank,
                        const struct label *largest, bool opens_file)
{
    struct job *job = collector->job;

    label_format(&rank->label, largest, rank->label_text);
    if (!job_check(job, showing_start(&rank->showing, job, rank, largest)))
        return;
    struct stream_setup setup = {
        .process = rank->process,
        .shown = rank->showing.processes,
        .tids = rank->showing.tids,
        .world_size = job->team->world_size,
        .streams_in_member = job->rank_count,
        .origin_ns = job->origin_ns,
        .unix_time_ns = outcome_of(job, rank).unix_time_ns,
        .opens_file = opens_file,
    };
    rank->opens_file = opens_file;
    rank->stream = collector->writer->open(&setup, &collector->packer);
    job_check(job, rank->stream);
}

bool open_named_streams(struct collector *collector)
{
    struct job *job = collector->job;
    const struct selection *selection = &job->selection;
    int64_t negated_first_rank = -RANK_LIMIT;
    struct label largest;

    label_ranks(job);
    FOR_EACH_RANK(job, rank)
    if (selection_has_rank(selection, rank->process->rank))
        negated_first_rank = MAX(negated_first_rank, -rank->process->rank);
    if (!agree_on_largest(job, &largest) || !job_agree(job, &negated_first_rank, 1))
        return false;

    struct job_rank *first = job_find_rank(job, (int32_t)-negated_first_rank);
    if (first)
        open_stream(collector, first, &largest, true);
    packer_flush(&collector->packer);
    collect_pieces(collector);
    FOR_EACH_RANK(job, rank)
    if (rank != first && selection_has_rank(selection, rank->process->rank))
        open_stream(collector, rank, &largest, false);
    return job_agree(job, NULL, 0);
}
