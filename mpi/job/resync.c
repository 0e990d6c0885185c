#include "mpi/job/resync.h"

#include "clock/clock.h"
#include "mpi/calls/call.h"
#include "mpi/job/clock_sync.h"

#include <errno.h>

enum {
    SHORTEST_INTERVAL_NS = 250000000,
    /* The interval grows with the run's age, which keeps weeks to some ten thousand markers. */
    MARKERS_PER_AGE = 4096,
    BRIEF_SYNCS_PER_THOROUGH = 4
};

/* We plan for less than the budget, since a measurement may cost more than those before it, and
 * more on other ranks than on rank 0. */
static const double planned_part = 0.8;

uint64_t world_collectives;

static MPI_Comm own_comm;
static uint64_t meeting_count;

/* Only rank 0's values matter. */
static struct {
    bool is_rank_0;
    double share;
    uint64_t start_ns, due_ns, spent_ns, measurements;
    uint64_t last_meeting_ns, last_stride;
} schedule;

struct decision {
    uint64_t measure;
    uint64_t stride; /* calls until the next meeting */
};

/* The next measurement waits until the budget has grown to pay for it. */
static void plan_measurement(uint64_t now_ns, uint64_t expected_cost_ns)
{
    uint64_t age_ns = now_ns - schedule.start_ns;
    double affordable_age_ns = (double)(schedule.spent_ns + expected_cost_ns) / schedule.share;

    schedule.due_ns = MAX(now_ns + MAX(SHORTEST_INTERVAL_NS, age_ns / MARKERS_PER_AGE),
                          schedule.start_ns + (uint64_t)MIN(affordable_age_ns, 0x1p62));
}

void resync_start(MPI_Comm comm, double percent, uint64_t first_sync_ns)
{
    int rank = 0;

    if (percent <= 0)
        return;
    REAL(Comm_rank)(comm, &rank);
    own_comm = comm;
    schedule.is_rank_0 = rank == 0;
    schedule.share = planned_part * percent / 100;
    schedule.start_ns = schedule.last_meeting_ns = clock_monotonic_ns();
    plan_measurement(schedule.start_ns, first_sync_ns / BRIEF_SYNCS_PER_THOROUGH);
    schedule.last_stride = 1;
    meeting_count = 2;
    __atomic_store_n(&world_collectives, 1, __ATOMIC_RELAXED);
}

/* The program's pace may drop at any time, and a count that is too far off then takes hours to
 * reach. So the stride at most doubles, and only up to where a meeting's one broadcast is a small
 * part of the budget even if the program does nothing but collectives. */
static struct decision decide(uint64_t now_ns)
{
    bool measure = now_ns >= schedule.due_ns;
    double ns_per_call =
        (double)MAX(now_ns - schedule.last_meeting_ns, 1) / (double)schedule.last_stride;
    double wait_ns = measure ? SHORTEST_INTERVAL_NS : (double)(schedule.due_ns - now_ns);
    double stride = MIN(wait_ns / ns_per_call + 1, 2 * (double)schedule.last_stride);

    return (struct decision){measure, (uint64_t)MIN(stride, MAX(10 / schedule.share, 1))};
}

static void account(uint64_t start_ns, struct decision decision)
{
    uint64_t now_ns = clock_monotonic_ns();

    schedule.spent_ns += now_ns - start_ns;
    schedule.last_meeting_ns = now_ns;
    schedule.last_stride = decision.stride;
    if (decision.measure)
        plan_measurement(now_ns, schedule.spent_ns / ++schedule.measurements);
}

static void meet(void)
{
    uint64_t start_ns = clock_monotonic_ns();
    struct decision decision = schedule.is_rank_0 ? decide(start_ns) : (struct decision){0, 1};

    REAL(Bcast)(&decision, sizeof decision, MPI_BYTE, 0, own_comm);
    if (decision.measure)
        clock_sync_measure(SYNC_BRIEF);
    meeting_count += decision.stride;
    account(start_ns, decision);
}

void resync_after_collective(uint64_t count_before)
{
    if (resync_count() != count_before)
        return;
    __atomic_store_n(&world_collectives, count_before + 1, __ATOMIC_RELAXED);
    if (count_before + 1 < meeting_count)
        return;

    int saved_errno = errno;
    uintptr_t outer_frame = call_state.frame;
    call_state.frame = (uintptr_t)__builtin_frame_address(0);
    meet();
    call_state.frame = outer_frame;
    errno = saved_errno;
}

void resync_stop(void)
{
    __atomic_store_n(&world_collectives, 0, __ATOMIC_RELAXED);
}
