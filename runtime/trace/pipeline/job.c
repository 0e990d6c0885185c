#include "trace/pipeline/job.h"

bool job_exchange(struct job *job, const struct exchange *exchange)
{
    int64_t values[TEAM_VALUE_LIMIT] = {job->failed_here};
    struct exchange with_news = *exchange;

    if (job->failed)
        return false;
    for (int i = 0; i < exchange->value_count; i++)
        values[i + 1] = exchange->values[i];
    with_news.values = values;
    with_news.value_count++;
    job->team->exchange(job->team, &with_news);
    for (int i = 0; i < exchange->value_count; i++)
        exchange->values[i] = values[i + 1];
    job->failed = values[0];
    return !job->failed;
}

bool job_agree(struct job *job, int64_t *values, int count)
{
    return job_exchange(job, &(struct exchange){.values = values, .value_count = count});
}

struct lane *job_lane(struct job *job, int32_t rank)
{
    size_t low = 0, high = job->lane_count;

    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (job->lanes[middle].process->rank <= rank)
            low = middle;
        else
            high = middle;
    }
    return job->lanes[low].process->rank == rank ? &job->lanes[low] : NULL;
}
