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
        enum axis axis = comm->name ? axis_of_group_name(comm->name) : AXIS_COUNT;
        if (axis != AXIS_COUNT && !has_several_places(process, comm))
            label.coordinate[axis] = comm->own_rank;
    }
    return label;
}

static void label_lanes(struct job *job)
{
    const char *spec = job->input->layout;
    struct layout layout;
    char problem[256];
    int32_t ranks = job->input->layout_ranks ? job->input->layout_ranks : job->team->world_size;

    if (job->lanes[0].process->is_final && !job->input->overrides_labels) {
        FOR_EACH_LANE (job, lane)
            lane->label = label_stored_in(lane->process);
        return;
    }
    bool fits = *spec && layout_parse(spec, &layout, problem, sizeof problem) &&
                layout_fit(&layout, ranks, problem, sizeof problem);

    if (*spec && !fits && job->team->member == 0)
        notice("layout '%s': %s; the trace is written without labels", spec, problem);
    FOR_EACH_LANE (job, lane) {
        lane->label = fits    ? layout_label(&layout, lane->process->rank)
                      : *spec ? label_none()
                              : label_from_comm_names(lane->process);
        for (int axis = 0; axis < AXIS_COUNT && !job->input->overrides_labels; axis++)
            if (lane->process->given_coordinates[axis])
                lane->label.coordinate[axis] = lane->process->given_coordinates[axis] - 1;
    }
}

static bool agree_on_largest(struct job *job, struct label *largest)
{
    int64_t values[AXIS_COUNT];

    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        values[axis] = LABEL_UNKNOWN;
        FOR_EACH_LANE (job, lane)
            values[axis] = MAX(values[axis], lane->label.coordinate[axis]);
    }
    job_agree(job, values, AXIS_COUNT);
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        largest->coordinate[axis] = (int32_t)values[axis];
    return !job->failed;
}

static void open_stream(struct collector *collector, struct lane *lane, const struct label *largest,
                        bool opens_file)
{
    struct job *job = collector->job;

    label_format(&lane->label, largest, lane->label_text);
    if (!job_check(job, showing_start(&lane->showing, job, lane, largest)))
        return;
    struct stream_setup setup = {
        .process = lane->process,
        .shown = lane->showing.processes,
        .tids = lane->showing.tids,
        .world_size = job->team->world_size,
        .streams_in_member = job->lane_count,
        .origin_ns = job->origin_ns,
        .unix_time_ns = outcome_of(job, lane).unix_time_ns,
        .opens_file = opens_file,
    };
    lane->stream = collector->writer->open(&setup, &collector->packer);
    job_check(job, lane->stream);
}

bool open_named_streams(struct collector *collector)
{
    struct job *job = collector->job;
    const struct selection *selection = &job->input->selection;
    int64_t negated_first_rank = -RANK_LIMIT;
    struct label largest;

    label_lanes(job);
    FOR_EACH_LANE (job, lane)
        if (selection_has_rank(selection, lane->process->rank))
            negated_first_rank = MAX(negated_first_rank, -lane->process->rank);
    if (!agree_on_largest(job, &largest) || !job_agree(job, &negated_first_rank, 1))
        return false;

    struct lane *first = job_lane(job, (int32_t)-negated_first_rank);
    if (first)
        open_stream(collector, first, &largest, true);
    packer_flush(&collector->packer);
    collect_pieces(collector);
    FOR_EACH_LANE (job, lane)
        if (lane != first && selection_has_rank(selection, lane->process->rank))
            open_stream(collector, lane, &largest, false);
    return job_agree(job, NULL, 0);
}
