#include "status/examination.h"

bool examine_job(const struct inputs *inputs, struct examination *examination)
{
    struct job_status *job = &examination->job;

    *examination = (struct examination){.job.world_size = inputs->world_size};
    if (!(job->ranks = calloc((size_t)inputs->world_size, sizeof *job->ranks)))
        return false;
    for (size_t i = 0; i < inputs->ranks.count; i++)
        job->ranks[inputs->ranks.items[i].reader->process.rank].reader =
            inputs->ranks.items[i].reader;
    return job_status_read(job) && wait_graph_build(&examination->graph, job) &&
           diagnose(&examination->graph, &examination->diagnosis);
}

bool examine_python(const struct inputs *inputs, struct examination *examination)
{
    bool has_memory = ARRAY_EXTEND(examination->python, (size_t)inputs->world_size);

    for (size_t i = 0; has_memory && i < inputs->ranks.count; i++) {
        const struct input_rank *input = &inputs->ranks.items[i];
        int32_t rank = input->reader->process.rank;
        const struct rank_status *status = &examination->job.ranks[rank];

        /* A call's site is newer than any sample from before the call. */
        if (input->fd >= 0 && status->state != RANK_FINISHED && rank_is_known(status))
            has_memory =
                python_status_read(&examination->python.items[rank], input->fd, !status->call_site);
    }
    return has_memory;
}

void examination_free(struct examination *examination)
{
    for (size_t i = 0; i < examination->python.count; i++)
        python_status_free(&examination->python.items[i]);
    ARRAY_FREE(examination->python);
    ARRAY_FREE(examination->diagnosis.culprits);
    wait_graph_free(&examination->graph);
    job_status_free(&examination->job);
}
