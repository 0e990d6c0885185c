#include "trace/pipeline/timeline.h"

#include "trace/pipeline/align.h"
#include "trace/sources/nccl/members.h"

_Static_assert(sizeof((struct rank_outcome){0}.coordinates) == AXIS_COUNT * sizeof(int64_t),
               "one per axis");

struct rank_outcome outcome_of(const struct job *job, const struct job_rank *rank)
{
    const struct tally *tally = &rank->tally;
    struct rank_outcome outcome = {
        .unix_time_ns = job_unix_time_ns(job),
        .clock_error_ns = rank->clock.error_ns,
        .has_several_clocks = job->has_several_clocks,
        .dropped = (int64_t)tally->dropped,
        .damaged_blocks = (int64_t)tally->damaged_blocks,
        .unmatched = (int64_t)tally->unmatched,
        .unordered = (int64_t)tally->unordered,
        .moved = (int64_t)tally->moved,
        .largest_move_ns = tally->largest_move_ns,
        .unnamed = (int64_t)tally->flaws.unnamed,
        .uncertain = (int64_t)tally->flaws.uncertain,
        .has_wrapped = rank->process->has_wrapped || rank->process->outcome.has_wrapped,
    };

    for (int axis = 0; axis < AXIS_COUNT; axis++)
        outcome.coordinates[axis] = rank->label.coordinate[axis];
    /* A piece may end before the recording did. */
    int64_t to_ns = job->selection.to_ns ?: INT64_MAX;
    if (rank->stopped_ns && rank->stopped_ns < to_ns) {
        outcome.stopped_ns = rank->stopped_ns;
        outcome.unrecorded_ns = MIN(rank->unrecorded_ns, to_ns - rank->stopped_ns);
    }
    return outcome;
}

static bool adopt_outcomes(struct job *job)
{
    int64_t values[3] = {0};

    FOR_EACH_RANK(job, rank)
    {
        const struct rank_outcome *outcome = &rank->process->outcome;
        rank->clock.error_ns = MAX(outcome->clock_error_ns, UNKNOWN);
        rank->tally =
            (struct tally){.dropped = (uint64_t)outcome->dropped,
                           .damaged_blocks = (uint64_t)outcome->damaged_blocks,
                           .unmatched = (uint64_t)outcome->unmatched,
                           .unordered = (uint64_t)outcome->unordered,
                           .moved = (uint64_t)outcome->moved,
                           .largest_move_ns = outcome->largest_move_ns,
                           .flaws = {(uint64_t)outcome->unnamed, (uint64_t)outcome->uncertain}};
        rank->stopped_ns = MAX(outcome->stopped_ns, 0);
        rank->unrecorded_ns = MAX(outcome->unrecorded_ns, 0);
        values[0] = MAX(values[0], outcome->unix_time_ns);
        values[1] = MAX(values[1], outcome->has_several_clocks);
        values[2] = MAX(values[2], rank->process->end_ns);
    }
    job_agree(job, values, COUNT_OF(values));
    job->wall_offset_ns = values[0];
    job->has_several_clocks = values[1];
    job->end_ns = values[2];
    return !job->failed;
}

static int64_t local_time_of(struct job_rank *rank, int64_t reference_ns)
{
    int64_t offset_ns = 0;

    for (int step = 0; step < 4; step++)
        offset_ns = clock_model_offset(&rank->clock, reference_ns - offset_ns);
    return reference_ns - offset_ns;
}

/* Messages from before the last rank's recording begins would wait for their partners for ever. */
static bool leave_out_early_messages(struct job *job)
{
    int64_t start_ns = -NO_BOUND_NS;

    FOR_EACH_RANK(job, rank)
    {
        const struct process *process = rank->process;
        int64_t first_ns = process_local_ns(process, process->skipped_ticks ?: process->kept_ticks ?: process->first_ticks);
        if (process->has_wrapped || process->skipped_ticks)
            start_ns = MAX(start_ns, first_ns + clock_model_offset(&rank->clock, first_ns));
    }
    if (!job_agree(job, &start_ns, 1))
        return false;
    FOR_EACH_RANK(job, rank)
    rank->process->messages_from_ns = local_time_of(rank, start_ns);
    if (job->is_shortened)
        job->selection.from_ns = MAX(job->selection.from_ns, MAX(start_ns - job->origin_ns, 1));
    return true;
}

static bool find_nccl_members(struct job *job)
{
    int64_t any_lacks = false;

    FOR_EACH_RANK(job, rank)
    any_lacks |= nccl_lacks_members(rank->process);
    job->has_nccl = job_agree(job, &any_lacks, 1) && any_lacks;
    if (job->has_nccl)
        job_check(job, nccl_find_members(job->team, job->input->readers, job->rank_count));
    return !job->failed;
}

static void place_stop(const struct job *job, struct job_rank *rank)
{
    int64_t stop_ns = process_local_ns(rank->process, rank->process->stop_ticks);

    stop_ns += clock_model_offset(&rank->clock, stop_ns);
    rank->stopped_ns = MAX(stop_ns - job->origin_ns, 1);
    rank->unrecorded_ns = MAX(job->end_ns - stop_ns, 0);
}

static bool agree_on_readers(struct job *job)
{
    enum {
        IS_FINAL,
        HAS_WRAPPED,
        HAS_SKIPPED,
        VALUE_COUNT
    };
    int64_t values[VALUE_COUNT] = {0};

    FOR_EACH_RANK(job, rank)
    {
        values[IS_FINAL] |= rank->process->is_final;
        values[HAS_WRAPPED] |= rank->process->has_wrapped;
        values[HAS_SKIPPED] |= rank->process->skipped_ticks != 0;
    }
    job_agree(job, values, VALUE_COUNT);
    job->is_final = values[IS_FINAL];
    job->is_shortened = values[HAS_SKIPPED];
    job->lacks_start = values[HAS_WRAPPED] || values[HAS_SKIPPED];
    return !job->failed;
}

bool agree_on_timeline(struct job *job)
{
    if (!agree_on_readers(job))
        return false;
    if (job->is_final)
        return adopt_outcomes(job);
    if (!find_nccl_members(job))
        return false;
    FOR_EACH_RANK(job, rank)
    {
        rank->process->numbers_messages = job->lacks_start;
        rank->process->messages_from_ns = INT64_MIN;
    }
    if (!align_clocks(job) || (job->lacks_start && !leave_out_early_messages(job)))
        return false;
    /* A rank that hangs records nothing more, but is in its call for as long as the job lasts. */
    FOR_EACH_RANK(job, rank)
    if (!rank->process->finished && !rank->process->exited)
        rank->process->open_until_ns = local_time_of(rank, job->end_ns);
    FOR_EACH_RANK(job, rank)
    if (rank->process->stop_ticks)
        place_stop(job, rank);
    return true;
}
