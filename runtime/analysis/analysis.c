#include "analysis/analysis.h"

#include "analysis/mpi/mpi_calls.h"
#include "analysis/waits/delays.h"
#include "analysis/waits/waits.h"

#include <stdio.h>

enum front_end {
    MPI_CALLS,
    NCCL_RECORDS,
    GPU_KERNELS,
    FRONT_END_COUNT
};

/* What one member works with. */
struct workspace {
    const struct analysis_options *options;
    struct mail mail;
    struct timelines timelines[FRONT_END_COUNT];
    int64_t waiting_ns[FRONT_END_COUNT];
    struct gpu_kernels kernels;
    struct costs costs;
    struct call_log calls;
    int64_t enqueues; /* whether any host only hands operations to its GPU */
    bool is_too_long;
};

static bool enqueues(const struct process *process)
{
    for (size_t i = 0; i < process->sites.count; i++) {
        struct meaning meaning = process->sites.items[i].meaning;

        if (meaning.traits & CALL_ONLY_ENQUEUES && meaning.kind != KIND_CONSTRUCTOR)
            return true;
    }
    return false;
}

static bool read_front_ends(struct workspace *work, struct analysis *analysis,
                            const struct run *share)
{
    for (size_t i = 0; i < share->ranks.count; i++)
        work->enqueues |= enqueues(share->ranks.items[i].process);
    if (!mail_maximum(&work->mail, &work->enqueues, 1))
        return false;
    for (int i = 0; i < FRONT_END_COUNT; i++)
        if (!timelines_start(&work->timelines[i], &work->mail, share))
            return false;
    return mpi_calls_read(&work->timelines[MPI_CALLS], work->options, &analysis->totals,
                          &work->calls) &&
           nccl_records_read(&work->timelines[NCCL_RECORDS], &analysis->nccl) &&
           gpu_kernels_read(&work->kernels, &work->timelines[GPU_KERNELS], work->options);
}

static bool find_waits(struct workspace *work)
{
    for (int i = 0; i < FRONT_END_COUNT; i++) {
        struct timelines *timelines = &work->timelines[i];

        work->is_too_long =
            timelines->end_ns - timelines->start_ns > INT64_MAX / MAX(work->kernels.rank_count, 1);
        if (work->is_too_long ||
            !waits_find(timelines, work->options->judged, &work->waiting_ns[i]))
            return false;
    }
    return true;
}

static bool add_up_sites(struct workspace *work, struct analysis *analysis)
{
    bool is_done = site_costs_gather(&analysis->sites, &work->calls, &work->timelines[MPI_CALLS],
                                     work->options);

    /* The later steps can use its memory. */
    call_log_free(&work->calls);
    return is_done;
}

/* A job may wait both in MPI and on its GPUs, at the same time. The verdict is on the larger.
 * NCCL's own record of its operations is better than what their kernels let us guess, if it has
 * their times. */
static enum front_end choose_front_end(const struct workspace *work, const struct nccl_counts *nccl)
{
    const struct timelines *timelines = work->timelines;
    bool prefers_records =
        timelines[NCCL_RECORDS].count && (nccl->timed || !work->kernels.matched_kernels);
    enum front_end on_gpus = prefers_records ? NCCL_RECORDS : GPU_KERNELS;
    bool has_gpu_times = prefers_records ? nccl->timed : work->kernels.matched_kernels;

    if (!timelines[MPI_CALLS].count)
        return timelines[on_gpus].count ? on_gpus : MPI_CALLS;
    /* A host that enqueues sees the wait for the end of the run too, and little else. */
    int64_t on_hosts_ns =
        work->enqueues ? work->waiting_ns[MPI_CALLS] / 2 - 1 : work->waiting_ns[MPI_CALLS];

    return has_gpu_times && work->waiting_ns[on_gpus] > on_hosts_ns ? on_gpus : MPI_CALLS;
}

static bool explain(struct workspace *work, struct analysis *analysis)
{
    const struct nccl_counts *nccl = &analysis->nccl;
    enum front_end chosen = choose_front_end(work, nccl);
    struct timelines *timelines = &work->timelines[chosen];
    struct blame *blame = &analysis->blame;
    bool kernels_stand_in = !nccl->timed && work->kernels.matched_kernels;

    work->costs = costs_for(work->waiting_ns[chosen]);
    blame->is_of_mpi = chosen == MPI_CALLS && timelines->count;
    blame->has_communication =
        chosen == GPU_KERNELS ? work->kernels.matched_kernels : timelines->count;
    blame->infers_partners = chosen == GPU_KERNELS && work->kernels.inferred_kernels;
    blame->lacks_gpu_times = (nccl->untimed > nccl->timed || nccl->ranks_without_times ||
                              (work->enqueues && !nccl->timed)) &&
                             !kernels_stand_in;
    return regions_share(&timelines->regions, &work->mail, &analysis->regions) &&
           delays_trace(timelines, &work->costs) &&
           blame_start(blame, &work->mail, timelines->run) &&
           evidence_gather(&analysis->evidence, timelines, blame, work->options) &&
           costs_gather(&work->costs, &work->mail, &analysis->regions, blame) &&
           (!blame->has_communication ||
            diagnosis_make(&analysis->diagnosis, timelines, blame, work->options));
}

bool analysis_run(struct analysis *analysis, struct team *team, const struct run *share,
                  const struct analysis_options *options, char error[ERROR_SIZE])
{
    struct workspace work = {options, .mail = {.team = team, .deadline_s = options->deadline_s}};

    *analysis = (struct analysis){0};
    bool is_done = read_front_ends(&work, analysis, share) && find_waits(&work) &&
                   add_up_sites(&work, analysis);

    if (is_done && !options->stops_at_sites)
        is_done = explain(&work, analysis) &&
                  gpu_summary_gather(&analysis->gpu, &work.kernels, &analysis->blame) &&
                  totals_gather(&analysis->totals, &work.mail);

    if (work.is_too_long)
        snprintf(error, ERROR_SIZE, "the ranks' times add up to over 292 years");
    else if (!is_done && mail_is_overdue(&work.mail))
        snprintf(error, ERROR_SIZE, "the analysis took too long");
    else if (!is_done)
        snprintf(error, ERROR_SIZE,
                 "the run is too large for the memory, or a thread has over %d million slices",
                 NO_SEGMENT / 2000000);
    gpu_kernels_free(&work.kernels);
    for (int i = 0; i < FRONT_END_COUNT; i++)
        timelines_free(&work.timelines[i]);
    costs_free(&work.costs);
    call_log_free(&work.calls);
    mail_free(&work.mail);
    team_log_traffic(team, "analysis");
    return is_done;
}

void analysis_free(struct analysis *analysis)
{
    blame_free(&analysis->blame);
    diagnosis_free(&analysis->diagnosis);
    evidence_free(&analysis->evidence);
    regions_free(&analysis->regions);
    totals_free(&analysis->totals);
    site_costs_free(&analysis->sites);
    gpu_summary_free(&analysis->gpu);
}
