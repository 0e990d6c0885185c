#include "analysis/comparison/standings.h"

#include <math.h>

/* A rank straggles if its lead is this share of its peers' work, or less if nobody leads by much.
 */
#define CLEAR_LEAD 0.2F
#define LEAST_LEAD 0.05F
/* A worker is slow if its tasks take this many times as long, by this many standard errors. */
#define SLOW_WORKER 1.25
#define SIGNIFICANT 4

/* The lower median. It reorders the values. */
static float median_of(float *values, size_t count)
{
    ptrdiff_t wanted = (ptrdiff_t)(count - 1) / 2;

    for (ptrdiff_t low = 0, high = (ptrdiff_t)count - 1; low < high;) {
        float pivot = values[wanted];
        ptrdiff_t left = low, right = high;

        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (values[right] > pivot)
                right--;
            if (left <= right) {
                float was_left = values[left];

                values[left++] = values[right];
                values[right--] = was_left;
            }
        }
        low = right < wanted ? left : low;
        high = left > wanted ? right : high;
    }
    return count ? values[wanted] : 0;
}

enum measure {
    MEASURE_WORK,
    MEASURE_WORK_AND_STARVING,
    MEASURE_TASKS,
    MEASURE_TASK_LENGTH
};

static float measure_of(const struct effort *effort, enum measure measure)
{
    return measure == MEASURE_WORK                ? effort->work_ns
           : measure == MEASURE_WORK_AND_STARVING ? effort->work_ns + effort->starved_ns
           : measure == MEASURE_TASKS             ? (float)effort->tasks
                                                  : effort->task_ns;
}

/* The median of the peers, or if none takes part, of all. */
ALWAYS_INLINE float standard_of(struct contest *contest, enum measure measure)
{
    size_t count = 0;

    for (int pass = 0; pass < 2 && !count; pass++)
        for (size_t i = 0; i < contest->ranks.count; i++) {
            const struct contestant *rank = &contest->ranks.items[i];

            if ((rank->is_peer || pass) && !rank->standing->serves &&
                (measure != MEASURE_TASK_LENGTH || rank->effort->tasks))
                contest->values.items[count++] = measure_of(rank->effort, measure);
        }
    return median_of(contest->values.items, count);
}

struct farm {
    struct contestant *master; /* or NULL, if the workers take their tasks from a counter */
    uint32_t region;           /* of the tasks */
    bool is_dynamic;           /* the workers did different numbers of them */
};

static bool works_in(const struct farm *farm, const struct contestant *rank)
{
    return rank != farm->master && rank->effort->tasks && rank->effort->region == farm->region;
}

/* In a farm most ranks do the same tasks, and wait only for one rank, which does something else. */
static bool is_farm_like(struct contest *contest, const struct effort *model, struct farm *farm)
{
    struct contestant *first = contest->ranks.items, *end = first + contest->ranks.count;
    size_t workers = 0, served = 0, counting = 0;

    *farm = (struct farm){.region = model->region};
    for (struct contestant *rank = first; rank < end; rank++)
        farm->master = rank->rank == model->partner ? rank : farm->master;
    for (const struct contestant *rank = first; rank < end; rank++) {
        if (!works_in(farm, rank))
            continue;
        workers++;
        served += rank->effort->partner == model->partner || rank->effort->partner == NO_PARTNER;
        counting += rank->effort->has_atomics;
        farm->is_dynamic |= rank->effort->tasks != model->tasks;
    }
    if (workers < 2 || 2 * workers < contest->ranks.count)
        return false;
    if (!farm->master)
        return counting == workers;
    const struct effort *master = farm->master->effort;

    return served == workers && (!master->tasks || master->region != farm->region) &&
           (master->work_ns < model->work_ns / 2 || 2 * master->tasks >= 3 * model->tasks);
}

/* The rank with the most tasks is a worker, unless it is the master. Then the next one is. */
static bool find_farm(struct contest *contest, struct farm *farm)
{
    const struct effort *most = NULL, *next = NULL;

    for (size_t i = 0; i < contest->ranks.count; i++) {
        const struct effort *effort = contest->ranks.items[i].effort;

        if (effort->tasks < 2 || (effort->partner < 0 && !effort->has_atomics))
            continue;
        if (!most || effort->tasks > most->tasks) {
            next = most;
            most = effort;
        } else if (!next || effort->tasks > next->tasks) {
            next = effort;
        }
    }
    return (most && is_farm_like(contest, most, farm)) ||
           (next && is_farm_like(contest, next, farm));
}

/* The variance of the tasks of those workers that are not suspected of being slow. */
static double variance_of_tasks(const struct contest *contest, const struct farm *farm,
                                double usual_ns)
{
    double squares = 0, count = 0;

    for (size_t i = 0; i < contest->ranks.count; i++) {
        const struct effort *effort = contest->ranks.items[i].effort;

        if (!works_in(farm, &contest->ranks.items[i]) || effort->task_ns >= SLOW_WORKER * usual_ns)
            continue;
        squares +=
            effort->tasks * (pow(effort->task_spread_ns, 2) + pow(effort->task_ns - usual_ns, 2));
        count += effort->tasks;
    }
    return squares / MAX(count - 1, 1);
}

/* Workers that take tasks as they come all stay busy, so a slow one shows only in its tasks. Nor
 * does a lead of one task say anything, or any lead if they queue for a master that has favourites.
 */
static void judge_workers(struct contest *contest, const struct farm *farm)
{
    double usual_ns = standard_of(contest, MEASURE_TASK_LENGTH);
    double usual_tasks = standard_of(contest, MEASURE_TASKS);
    double variance = variance_of_tasks(contest, farm, usual_ns);
    bool has_slow_master =
        farm->master && farm->master->effort->work_ns > CLEAR_LEAD * contest->mean_work_ns;

    for (size_t i = 0; i < contest->ranks.count; i++) {
        const struct contestant *rank = &contest->ranks.items[i];
        const struct effort *effort = rank->effort;
        struct standing *standing = rank->standing;

        if (rank == farm->master || effort->work_ns <= 0)
            continue;
        double error_ns = sqrt((variance + pow(effort->task_spread_ns, 2)) / MAX(effort->tasks, 1));

        standing->lead = MAX(standing->lead - effort->longest_task_ns / effort->work_ns, 0);
        standing->is_slow_worker = works_in(farm, rank) && effort->tasks > 1 &&
                                   effort->tasks <= usual_tasks &&
                                   effort->task_ns >= SLOW_WORKER * usual_ns &&
                                   effort->task_ns - usual_ns >= SIGNIFICANT * error_ns;
        if (standing->is_slow_worker)
            standing->lead = (float)(1 - usual_ns / effort->task_ns);
        else if (has_slow_master)
            standing->lead = 0;
        standing->slows_farm = standing->is_slow_worker;
        contest->farm_slowers += standing->slows_farm;
    }
    if (has_slow_master) {
        farm->master->standing->slows_farm = true;
        contest->farm_slowers++;
    }
}

/* A lead must show both with and without the time that ranks lacked a CPU. Some work lasts until a
 * clock says so, and then the rank that keeps its CPU only seems to do more. */
static float find_leads(struct contest *contest)
{
    struct contestant *first = contest->ranks.items, *end = first + contest->ranks.count;
    float standard_ns = standard_of(contest, MEASURE_WORK), starved_ns = 0;

    contest->mean_work_ns = 0;
    contest->workers = contest->farm_slowers = 0;
    for (const struct contestant *rank = first; rank < end; rank++) {
        starved_ns += rank->effort->starved_ns;
        contest->mean_work_ns += rank->standing->serves ? 0 : rank->effort->work_ns;
        contest->workers += !rank->standing->serves;
    }
    float gross_ns = starved_ns > 0 ? standard_of(contest, MEASURE_WORK_AND_STARVING) : standard_ns;

    contest->mean_work_ns /= (double)contest->workers;
    for (const struct contestant *rank = first; rank < end; rank++) {
        float work_ns = rank->effort->work_ns;
        float lead_ns = MIN(work_ns - standard_ns, work_ns + rank->effort->starved_ns - gross_ns);

        if (work_ns <= 0)
            continue;
        /* A master has no peers, and would best take no time at all. */
        rank->standing->lead = rank->standing->serves ? 1 : MAX(lead_ns, 0) / work_ns;
        rank->standing->evening =
            rank->standing->serves ? 0 : ((float)contest->mean_work_ns - work_ns) / work_ns;
    }
    return standard_ns;
}

bool standings_decide(struct contest *contest)
{
    struct contestant *first = contest->ranks.items, *end = first + contest->ranks.count;
    struct farm farm;
    float spread_ns = 0;
    size_t stragglers = 0;

    if (!ARRAY_RESERVE(contest->values, contest->ranks.count))
        return false;
    for (const struct contestant *rank = first; rank < end; rank++)
        *rank->standing = (struct standing){0};
    bool is_farm = find_farm(contest, &farm);

    if (is_farm && farm.master)
        farm.master->standing->serves = true;
    float standard_ns = find_leads(contest);

    if (is_farm && farm.is_dynamic)
        judge_workers(contest, &farm);
    for (const struct contestant *rank = first; rank < end; rank++)
        spread_ns = MAX(spread_ns, rank->standing->lead * rank->effort->work_ns);
    float least_ns = MAX(LEAST_LEAD * standard_ns, MIN(spread_ns / 4, CLEAR_LEAD * standard_ns));

    for (const struct contestant *rank = first; rank < end; rank++) {
        rank->standing->straggles = rank->standing->lead * rank->effort->work_ns > least_ns;
        stragglers += rank->standing->straggles;
    }
    uint8_t chance = (uint8_t)(UINT8_MAX * stragglers / contest->ranks.count);

    for (const struct contestant *rank = first; rank < end; rank++) {
        rank->standing->spread_ns = spread_ns;
        rank->standing->chance = chance;
        rank->standing->is_in_slowed_farm = contest->farm_slowers;
    }
    return true;
}

/* The time that the slow one lost is shared among all, who then end together. */
float standings_handover(const struct contest *contest, const struct contestant *worker,
                         const struct contestant *slow)
{
    double work_ns = worker->effort->work_ns;
    double lost_ns = slow->standing->serves ? 0 : slow->standing->lead * slow->effort->work_ns;
    double less_ns = lost_ns / (double)contest->workers +
                     (work_ns - contest->mean_work_ns) / (double)contest->farm_slowers;

    return work_ns > 0 && !worker->standing->serves ? (float)(less_ns / work_ns) : 0;
}
