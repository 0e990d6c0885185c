#include "analysis/doubts.h"

#include "analysis/unseen_io.h"

static bool lacks_ranks(const struct blame *blame)
{
    return blame->rank_count < (size_t)blame->world_size;
}

const char *doubt_about_run(const struct analysis *analysis)
{
    const struct blame *blame = &analysis->blame;

    if (blame->rank_count == 1)
        return lacks_ranks(blame) ? "one rank alone does not show who holds up whom"
                                  : "there is only one rank, so none can hold another up";
    if (!blame->has_communication)
        return "no communication could be matched between the ranks, so waiting cannot be seen; "
               "'rankweave diff' compares two of them";
    return analysis->diagnosis.is_made ? NULL
                                       : "the trace has no time in which all ranks were recorded";
}

/* Without the times of its NCCL operations, a rank that waits on its GPU seems to be at work.
 * Culprits stay guilty of other waiting that was seen, but the end of the run alone is no proof. */
static bool may_wait_unseen_on_gpus(const struct blame *blame, bool accuses)
{
    return blame->lacks_gpu_times &&
           (!accuses || blame->wait_at_end_ns >= blame_total(blame).wait_ns / 2);
}

/* Culprits stay guilty of what was seen, but nobody is cleared by a part of the run. */
static bool has_seen_too_little(const struct analysis *analysis, bool accuses)
{
    const struct diagnosis *diagnosis = &analysis->diagnosis;

    return accuses ? analysis->blame.unjudged_ns &&
                         share_saved(analysis, diagnosis->saving_ns[CHANGE_MEND],
                                     diagnosis->replica) < LEAST_SAVING
                   : blame_judged_share(&analysis->blame) < 1 - LEAST_SAVING;
}

/* A rank that may have waited unseen could hide a culprit. A culprit that may have could itself
 * have been held up, by whoever really is one. */
static const char *doubt_about_calls(const struct analysis *analysis, const struct finding *finding)
{
    const struct blame *blame = &analysis->blame;
    const struct parties *culprits = &analysis->diagnosis.culprits;
    bool accuses = finding && finding->kind == FINDING_CULPRITS;
    double least_ns = (finding ? NOTABLE_SAVING : LEAST_SAVING) * (double)blame->elapsed_ns;

    for (size_t i = 0; i < blame->rank_count; i++) {
        double hidden_ns = (double)blame->identities[i].hidden_ns;
        double unmatched_ns = (double)blame->ranks[i].unmatched_ns;

        if (accuses && culprits->of_rank[i] == NO_PARTY)
            continue;
        if (hidden_ns + unmatched_ns <
            (accuses ? culprits->all[culprits->of_rank[i]].remedy.saving_ns / 2 : least_ns))
            continue;
        return hidden_ns > unmatched_ns ? "ranks may have waited in the MPI calls that were "
                                          "hidden, so the report cannot "
                                          "tell whether one holds the others up"
               : lacks_ranks(blame)
                   ? "much of the time goes to transfer or to waiting for a missing rank, and "
                     "the two cannot be told apart"
                   : "much of the time goes to calls whose partners the trace does not show, so "
                     "waiting and transfer cannot be told apart";
    }
    return NULL;
}

/* Only one thread of each rank is compared with the others. */
static bool may_be_held_up_by_thread(const struct analysis *analysis)
{
    int64_t waiting_ns = blame_total(&analysis->blame).wait_ns;

    for (size_t i = 0; i < analysis->blame.rank_count; i++)
        if (analysis->diagnosis.cases[i].has_threads &&
            analysis->blame.ranks[i].caused_wait_ns > waiting_ns / 4 * 3)
            return true;
    return false;
}

const char *doubt_about_finding(const struct analysis *analysis, const struct finding *finding)
{
    bool accuses = finding && finding->kind == FINDING_CULPRITS;

    if (may_wait_unseen_on_gpus(&analysis->blame, accuses))
        return "NCCL operations have no GPU times, so the report cannot tell whether a rank holds "
               "the others up; 'run --gpu' records them where NCCL allows it";
    if (has_seen_too_little(analysis, accuses))
        return "too little of the run was recorded to tell whether a rank holds the others up";
    if (!accuses && (!finding || finding->kind != FINDING_IO) &&
        unseen_io_of(analysis).may_bound_run)
        return "the run may be bound by I/O that was not recorded";
    if (finding && finding->kind == FINDING_TRANSFER && finding->saving < LEAST_SAVING)
        return "some ranks spend much of the time in transfer while others work, so neither a "
               "quicker network nor less work alone would shorten the run";
    if (finding && finding->kind == FINDING_DEPENDENCY && may_be_held_up_by_thread(analysis))
        return "one rank causes most of the waiting, but several of its threads communicate, and "
               "the "
               "report cannot tell whether it is slow";
    return doubt_about_calls(analysis, finding);
}
