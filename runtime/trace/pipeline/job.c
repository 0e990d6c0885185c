#include "trace/pipeline/job.h"

#include "base/binary_search.h"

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
    team_exchange(job->team, &with_news);
    for (int i = 0; i < exchange->value_count; i++)
        exchange->values[i] = values[i + 1];
    job->failed = values[0];
    return !job->failed;
}

bool job_agree(struct job *job, int64_t *values, int count)
{
    return job_exchange(job, &(struct exchange){.values = values, .value_count = count});
}

static bool has_lower_rank(const void *ranks, size_t index, int64_t rank)
{
    return ((const struct job_rank *)ranks)[index].process->rank < rank;
}

struct job_rank *job_find_rank(struct job *job, int32_t rank)
{
    size_t at = lower_bound(job->ranks, 0, job->rank_count, rank, has_lower_rank);

    return at < job->rank_count && job->ranks[at].process->rank == rank ? &job->ranks[at] : NULL;
}
