#include "trace/pipeline/naming.h"

#include "trace/layout.h"
#include "trace/pipeline/description.h"

#include <stdio.h>

/* Where several communicators have an axis's name, the last one made holds. */
static struct label label_from_comm_names(const struct process *process)
{
    struct label label = label_none();

    for (size_t i = 0; i < process->comms.count; i++) {
        const struct comm *comm = &process->comms.items[i];
        enum axis axis = comm->name ? axis_of_group_name(comm->name) : AXIS_COUNT;
        if (axis != AXIS_COUNT)
            label.coordinate[axis] = comm->own_rank;
    }
    return label;
}

static void label_lanes(struct job *job)
{
    const char *spec = job->input->layout;
    struct layout layout;
    char problem[256];
    bool fits = *spec && layout_parse(spec, &layout, problem, sizeof problem) &&
                layout_fit(&layout, job->team->world_size, problem, sizeof problem);

    if (*spec && !fits && job->team->member == 0)
        notice("layout '%s': %s; the trace is written without labels", spec, problem);
    FOR_EACH_LANE (job, lane)
        lane->label = fits    ? layout_label(&layout, lane->process->rank)
                      : *spec ? label_none()
                              : label_from_comm_names(lane->process);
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

bool open_named_streams(struct job *job, const struct writer *writer, struct packer *packer)
{
    int32_t world_size = job->team->world_size;
    /* Zero-padded, because older viewers order processes by name. */
    int digits = snprintf(NULL, 0, "%02d", world_size - 1);
    struct label largest;

    label_lanes(job);
    if (!agree_on_largest(job, &largest))
        return false;
    FOR_EACH_LANE (job, lane) {
        const struct process *process = lane->process;
        char name[LABEL_TEXT_SIZE + PROCESS_TEXT_SIZE + 32];
        label_format(&lane->label, &largest, lane->label_text);
        snprintf(name, sizeof name, "%s%srank %0*d %s", lane->label_text,
                 *lane->label_text ? " " : "", MIN(digits, 10), process->rank, process->host);
        struct stream_setup setup = {
            .process = process,
            .name = name,
            .pid = pid_base(world_size) + process->rank,
            .pid_base = pid_base(world_size),
            .sort_index = label_sort_index(&lane->label, &largest, process->rank, world_size),
            .origin_ns = job->origin_ns,
            .opens_file = job->team->member == 0 && lane == job->lanes,
        };
        lane->stream = writer->open(&setup, packer);
        job_check(job, lane->stream);
    }
    return job_agree(job, NULL, 0);
}
