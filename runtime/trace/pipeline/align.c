#include "trace/pipeline/align.h"

#include "trace/pipeline/infer.h"

#define MILLISECOND INT64_C(1000000)

enum {
    INFERENCE_PASS_LIMIT = 3
};

/* Our own sync gives the reference clock markers of zero width at offset 0. */
static bool is_reference(const struct process *process, uint64_t reference_clock)
{
    if (!process->markers.count)
        return process->clock_id == reference_clock;
    return process->markers.items[0].low_ns == 0 && process->markers.items[0].high_ns == 0;
}

static int64_t wall_minus_local(const struct process *process)
{
    return process->calibration.wall_ns - process->calibration.last_ns;
}

static void fit(struct job *job, struct job_rank *rank)
{
    const struct process *process = rank->process;
    struct clock_evidence evidence = {
        .measured = process->markers.items,
        .measured_count = process->markers.count,
        .inferred = rank->inferred_markers.items,
        .inferred_count = rank->inferred_markers.count,
        .first_event_ns = process->last_ticks ? process_local_ns(process, process->first_ticks)
                                              : process->calibration.last_ns,
        .last_event_ns = process->last_ticks ? process_local_ns(process, process->last_ticks)
                                             : process->calibration.last_ns,
    };

    /* Without markers, the hosts' wall clocks are the best guess. */
    if (process->calibration.wall_ns && job->wall_offset_ns)
        evidence.guessed_offset_ns =
            MAX(MIN(wall_minus_local(process) - job->wall_offset_ns, NO_BOUND_NS / 2),
                -NO_BOUND_NS / 2);
    if (!rank->is_reference)
        job_check(job, clock_model_fit(&rank->clock, &evidence));
}

static int64_t aligned_ns(struct job_rank *rank, uint64_t ticks)
{
    int64_t local_ns = process_local_ns(rank->process, ticks);

    return local_ns + clock_model_offset(&rank->clock, local_ns);
}

/* Where our own markers are close together, the program's messages have nothing to add. Only
 * those count that were good enough to become knots. */
static bool has_sparse_knots(const struct job_rank *rank)
{
    const struct process *process = rank->process;
    const struct knot *knots = rank->clock.knots.items;
    size_t count = rank->clock.knots.count;
    int64_t end_ns = process_local_ns(process, process->last_ticks);

    if (!count || !process->markers.count ||
        knots[0].local_ns - process->markers.items[0].local_ns > 200 * MILLISECOND ||
        end_ns - knots[count - 1].local_ns > 200 * MILLISECOND)
        return true;
    /* Two knots cannot show whether the clock wanders. */
    int64_t longest_gap_ns =
        count < 3 ? 200 * MILLISECOND : MAX(2500 * MILLISECOND, (end_ns - knots[0].local_ns) / 64);
    for (size_t i = 1; i < count; i++)
        if (knots[i].local_ns - knots[i - 1].local_ns > longest_gap_ns)
            return true;
    return false;
}

static bool choose_reference(struct job *job)
{
    struct job_rank *reference = job_find_rank(job, job->input->reference_rank);
    int64_t values[] = {INT64_MIN, INT64_MIN};

    if (reference) {
        const struct process *process = reference->process;
        reference->is_reference = is_reference(process, process->clock_id);
        fit(job, reference);
        values[0] = (int64_t)process->clock_id;
        values[1] = wall_minus_local(process) -
                    clock_model_offset(&reference->clock, process->calibration.last_ns);
    }
    if (!job_agree(job, values, COUNT_OF(values)))
        return false;
    job->reference_clock = (uint64_t)values[0];
    job->wall_offset_ns = values[1];
    FOR_EACH_RANK(job, rank)
    rank->is_reference = is_reference(rank->process, job->reference_clock);
    return true;
}

/* Fits all models to the evidence so far, and agrees on what follows from them. */
static bool fit_all(struct job *job, bool *wants_more_evidence)
{
    enum {
        NEGATED_ORIGIN,
        END,
        ERROR,
        SEVERAL_CLOCKS,
        SPARSE,
        VALUE_COUNT
    };
    int64_t values[VALUE_COUNT] = {[NEGATED_ORIGIN] = -INT64_MAX, [END] = -INT64_MAX};

    FOR_EACH_RANK(job, rank)
    {
        const struct process *process = rank->process;
        fit(job, rank);
        if (!process->last_ticks)
            continue;
        int64_t first_ns = aligned_ns(rank, process->first_ticks);
        int64_t last_ns = aligned_ns(rank, process->last_ticks);
        int64_t error_ns =
            rank->clock.error_ns == UNKNOWN ? 25 * MILLISECOND : rank->clock.error_ns;
        values[NEGATED_ORIGIN] = MAX(values[NEGATED_ORIGIN], -first_ns);
        values[END] = MAX(values[END], last_ns);
        values[ERROR] = MAX(values[ERROR], MIN(error_ns, 10000 * MILLISECOND));
        values[SEVERAL_CLOCKS] |= process->clock_id != job->reference_clock;
        values[SPARSE] |= !rank->is_reference && has_sparse_knots(rank);
    }
    if (!job_agree(job, values, VALUE_COUNT))
        return false;
    bool any_events = values[END] != -INT64_MAX;
    job->origin_ns = any_events ? -values[NEGATED_ORIGIN] : 0;
    job->end_ns = any_events ? MAX(values[END], job->origin_ns) : 0;
    job->has_several_clocks = values[SEVERAL_CLOCKS];
    /* Generous, since the error between markers is an estimate. */
    job->slack_ns =
        job->has_several_clocks ? 2 * MILLISECOND + 4 * values[ERROR] : MILLISECOND / 20;
    *wants_more_evidence = values[SPARSE] && job->has_several_clocks;
    return true;
}

/* For ranks whose reader has put them on one clock already. */
static bool keep_times(struct job *job)
{
    int64_t has_several_clocks = false;
    bool sparse;

    FOR_EACH_RANK(job, rank)
    {
        rank->is_reference = true;
        rank->clock.error_ns = MAX(rank->process->outcome.clock_error_ns, UNKNOWN);
        has_several_clocks |= rank->process->outcome.has_several_clocks != 0;
    }
    if (!fit_all(job, &sparse) || !job_agree(job, &has_several_clocks, 1))
        return false;
    job->has_several_clocks = has_several_clocks;
    return true;
}

bool align_clocks(struct job *job)
{
    bool sparse = false;

    if (!choose_reference(job))
        return false;
    /* Either all ranks have such times, or none. */
    if (job->rank_count && job->ranks->process->has_aligned_times)
        return keep_times(job);
    if (!fit_all(job, &sparse))
        return false;
    /* Inference takes the offset as steady for a short while. That is only true enough once the
     * drift is out of the model, so a pass that changed much is followed by another. */
    bool changed_much = sparse;
    for (int pass = 0; pass < INFERENCE_PASS_LIMIT && changed_much; pass++)
        if (!infer_markers(job, &changed_much) || !fit_all(job, &sparse))
            return false;
    return true;
}
