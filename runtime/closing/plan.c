#include "closing/plan.h"

#include "spool/reader/seeking.h"
#include "trace/team/mail.h"

enum {
    /* The whole run is judged if that fits the first, and else a stretch that fits the second. */
    BUDGET_FOR_ALL_NS = 500000000,
    BUDGET_FOR_STRETCH_NS = 100000000,
    PART_OF_RUN = 100, /* either is at least this part of the run */
    /* What the analysis takes for a byte of spool, if all are the smallest calls: on the core of
     * the byte's rank, and on that of rank 0. */
    SHARED_NS_PER_BYTE = 30,
    CENTRAL_NS_PER_BYTE = 12,
    /* Bytes for each rank: a few hundred calls, and as many as need about 50 MB. */
    LEAST_JUDGED = 4 << 10,
    MOST_JUDGED = 8 << 20,
    PART_AFTER_STRETCH = 8, /* of the events; a program's last ones are seldom typical */
    PROBES = MAIL_VALUE_LIMIT,
    SEARCH_ROUNDS = 8
};

/* The ranks' clocks are not aligned yet, but they have all just ended together. So a moment is
 * known by its age. */
struct planner {
    struct mail mail;
    const reader_list *spools;
    int64_t end_wall_ns; /* of this member's spools */
    int64_t run_ns, total_bytes;
};

static int64_t wall_ns_of(const struct process *process, uint64_t ticks)
{
    const struct calibration *clock = &process->newest_calibration;

    return clock->wall_ns - clock->last_ns +
           calibrated_ns(clock, calibration_ns_per_tick(clock), ticks);
}

static uint64_t ticks_at_age(const struct planner *planner, const struct process *process,
                             int64_t age_ns)
{
    double before_ns =
        (double)age_ns - (double)(planner->end_wall_ns - wall_ns_of(process, process->last_ticks));
    double ticks = before_ns / calibration_ns_per_tick(&process->newest_calibration);

    return process->last_ticks - (uint64_t)MIN(MAX(ticks, 0), (double)process->last_ticks);
}

static int64_t bytes_up_to_age(const struct planner *planner, int64_t age_ns)
{
    uint64_t bytes = 0;

    for (size_t i = 0; i < planner->spools->count; i++) {
        const struct reader *spool = planner->spools->items[i];

        bytes += spool_bytes_after(spool, ticks_at_age(planner, &spool->process, age_ns));
    }
    return (int64_t)bytes;
}

static bool measure_run(struct planner *planner)
{
    const reader_list *spools = planner->spools;

    for (size_t i = 0; i < spools->count; i++)
        if (spools->items[i]->process.last_ticks)
            planner->end_wall_ns =
                MAX(planner->end_wall_ns,
                    wall_ns_of(&spools->items[i]->process, spools->items[i]->process.last_ticks));
    for (size_t i = 0; i < spools->count; i++) {
        const struct process *process = &spools->items[i]->process;

        if (process->last_ticks)
            planner->run_ns = MAX(planner->run_ns,
                                  planner->end_wall_ns -
                                      wall_ns_of(process, process->newest_calibration.first_ticks));
        planner->total_bytes += (int64_t)spool_bytes_after(spools->items[i], 0);
    }
    return mail_maximum(&planner->mail, &planner->run_ns, 1) &&
           mail_sum(&planner->mail, &planner->total_bytes, 1);
}

/* The greatest age since which all ranks together have recorded at most `bytes`. It may fall short
 * of that by a small part of `scale`. */
static int64_t find_age(struct planner *planner, int64_t bytes, int64_t scale)
{
    int64_t young_ns = 0, old_ns = planner->run_ns + 1;
    int64_t young_bytes = 0, old_bytes = planner->total_bytes;

    for (int round = 0; round < SEARCH_ROUNDS && old_bytes - young_bytes > scale / 16; round++) {
        int64_t step_ns = (old_ns - young_ns) / (PROBES + 1), first_ns = young_ns, sums[PROBES];

        for (int i = 0; i < PROBES; i++)
            sums[i] = bytes_up_to_age(planner, first_ns + (i + 1) * step_ns);
        if (!mail_sum(&planner->mail, sums, PROBES))
            break;
        for (int i = 0; i < PROBES && young_ns < old_ns; i++) {
            int64_t age_ns = first_ns + (i + 1) * step_ns;

            if (sums[i] <= bytes) {
                young_ns = age_ns;
                young_bytes = sums[i];
            } else if (age_ns < old_ns) {
                old_ns = age_ns;
                old_bytes = sums[i];
            }
        }
    }
    return MAX(young_ns, 1);
}

static int64_t bytes_within(const struct closing_plan *plan, int32_t ranks, int64_t budget_ns)
{
    double bytes =
        (double)budget_ns / (CENTRAL_NS_PER_BYTE + (double)SHARED_NS_PER_BYTE / plan->cores);

    return (int64_t)MIN(MAX(bytes, (double)LEAST_JUDGED * ranks), (double)MOST_JUDGED * ranks);
}

static void choose_stretch(struct closing_plan *plan, struct planner *planner, int64_t kept_bytes)
{
    int32_t ranks = planner->mail.team->world_size;

    plan->budget_ns = MAX(planner->run_ns / PART_OF_RUN, BUDGET_FOR_ALL_NS);
    if (kept_bytes <= bytes_within(plan, ranks, plan->budget_ns))
        return;
    plan->budget_ns = MAX(planner->run_ns / PART_OF_RUN, BUDGET_FOR_STRETCH_NS);
    int64_t judged = bytes_within(plan, ranks, plan->budget_ns);
    int64_t after = MIN(kept_bytes / PART_AFTER_STRETCH, kept_bytes - judged);
    plan->excerpt.to_age_ns = find_age(planner, after, judged);
    plan->excerpt.from_age_ns = find_age(planner, after + judged, judged);
}

bool closing_plan_make(struct closing_plan *plan, struct team *team, const reader_list *spools)
{
    struct planner planner = {.mail.team = team, .spools = spools};
    int64_t limit = (int64_t)MIN(plan->gather_limit_bytes, INT64_MAX);

    plan->is_shortened = measure_run(&planner) && planner.total_bytes > limit;
    int64_t age_ns = plan->is_shortened ? find_age(&planner, limit, limit) : 0;
    if (plan->wants_verdict)
        choose_stretch(plan, &planner, MIN(planner.total_bytes, limit));
    for (size_t i = 0; age_ns && i < spools->count && !planner.mail.failed; i++)
        mail_check(&planner.mail,
                   spool_skip_to(spools->items[i],
                                 ticks_at_age(&planner, &spools->items[i]->process, age_ns)));
    bool is_made = mail_all_are_well(&planner.mail);
    mail_free(&planner.mail);
    return is_made;
}
