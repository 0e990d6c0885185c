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

void examination_free(struct examination *examination)
{
    ARRAY_FREE(examination->diagnosis.culprits);
    wait_graph_free(&examination->graph);
    job_status_free(&examination->job);
}
