#include "mpi/job/clock_sync.h"

#include <rankweave.h>

#include "clock/clock.h"
#include "record/session/session.h"

#include <time.h>

enum {
    SYNC_TAG = 100,
    NAP_NS = 100000,
    /* While a measurement ages, it is widened by this share of its age: 200 ppm. */
    AGEING_DIVISOR = 5000
};

static const struct {
    int rounds;
    int64_t time_limit_ns;
} efforts[] = {
    [SYNC_BRIEF] = {12, 1000000},
    [SYNC_THOROUGH] = {100, 20000000},
};

static struct clock_facts facts;
static double ns_per_tick;
static bool has_several_clocks;
static MPI_Comm siblings, owners; /* `owners` is null on other ranks */

/* From the serving side. The last one holds the result. */
struct ping {
    int64_t is_last;
    struct marker marker;
};

static int64_t now_ns(void)
{
    return calibrated_ns(&facts.calibration, ns_per_tick, clock_ticks_in_order());
}

/* MPI waits by spinning. Where ranks share cores, that delays the pair that is measuring, by
 * different amounts each way. So whoever has no part in the measurement sleeps. */
static int wait_asleep(int started, MPI_Request *request)
{
    int result = started, complete = 0;

    while (result == MPI_SUCCESS &&
           (result = REAL(Test)(request, &complete, MPI_STATUS_IGNORE)) == MPI_SUCCESS && !complete)
        nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
    return result;
}

/* A colour has 31 bits. Among 10,000 hosts two would often share one, so we split twice. */
static void split_by_clock(MPI_Comm comm, int rank)
{
    static rankweave_site site = {.name = "clock grouping", .category = OWN_CATEGORY};
    MPI_Comm alike;
    int sibling_rank = 0;

    rankweave_begin(&site);
    REAL(Comm_split)(comm, (int)(facts.id & INT32_MAX), rank, &alike);
    REAL(Comm_split)(alike, (int)(facts.id >> 31 & INT32_MAX), rank, &siblings);
    REAL(Comm_free)(&alike);
    REAL(Comm_rank)(siblings, &sibling_rank);
    REAL(Comm_split)(comm, sibling_rank ? MPI_UNDEFINED : 0, rank, &owners);
    rankweave_end();
}

bool clock_sync_start(MPI_Comm comm)
{
    facts.id = clock_identity() >> 1;
    int64_t own[] = {(int64_t)facts.id, -(int64_t)facts.id}, extremes[2];

    REAL(Comm_rank)(comm, &facts.owner);
    REAL(Allreduce)(own, extremes, 2, MPI_INT64_T, MPI_MAX, comm);
    has_several_clocks = extremes[0] != -extremes[1];
    siblings = comm;
    if (has_several_clocks)
        split_by_clock(comm, facts.owner);

    facts.calibration = clock_calibrate();
    facts.calibration.shared = true;
    REAL(Bcast)(&facts, offsetof(struct clock_facts, markers), MPI_BYTE, 0, siblings);
    ns_per_tick = calibration_ns_per_tick(&facts.calibration);
    session_define(BLOCK_CALIBRATION, &facts.calibration, NULL, 0);
    if (has_several_clocks)
        REAL(Barrier)(comm);
    return has_several_clocks;
}

/* The child's reading falls between our two, whatever the delays. Each round so gives an interval
 * for the offset, and we keep their intersection. */
static void serve(int child, enum sync_effort effort, const struct marker *own)
{
    struct ping ping = {0};
    int64_t low_ns = INT64_MIN, high_ns = INT64_MAX, start_ns = 0, end_ns = 0;
    int64_t first_reading = 0, reading = 0;

    /* Round 0 only waits for the child, and sets up the connection. */
    for (int round = 0; round <= efforts[effort].rounds; round++) {
        int64_t before_ns = now_ns();
        REAL(Send)(&ping, sizeof ping, MPI_BYTE, child, SYNC_TAG, owners);
        REAL(Recv)(&reading, 1, MPI_INT64_T, child, SYNC_TAG, owners, MPI_STATUS_IGNORE);
        end_ns = now_ns();
        if (round == 0)
            continue;
        if (round == 1) {
            start_ns = before_ns;
            first_reading = reading;
        }
        low_ns = MAX(low_ns, before_ns - reading);
        high_ns = MIN(high_ns, end_ns - reading);
        if (round >= 3 && end_ns - start_ns > efforts[effort].time_limit_ns)
            break;
    }
    int64_t middle_ns = start_ns + (end_ns - start_ns) / 2;
    int64_t age_ns =
        end_ns - middle_ns + (own->high_ns > own->low_ns ? middle_ns - own->local_ns : 0);
    int64_t margin_ns = age_ns / AGEING_DIVISOR + 1;
    ping = (struct ping){true,
                         {first_reading + (reading - first_reading) / 2,
                          MIN(low_ns, high_ns) + own->low_ns - margin_ns,
                          MAX(low_ns, high_ns) + own->high_ns + margin_ns}};
    REAL(Send)(&ping, sizeof ping, MPI_BYTE, child, SYNC_TAG, owners);
}

static struct marker answer(int parent)
{
    struct ping ping = {0};
    MPI_Request first;
    int result = wait_asleep(
        REAL(Irecv)(&ping, sizeof ping, MPI_BYTE, parent, SYNC_TAG, owners, &first), &first);

    while (result == MPI_SUCCESS && !ping.is_last) {
        int64_t reading = now_ns();
        REAL(Send)(&reading, 1, MPI_INT64_T, parent, SYNC_TAG, owners);
        result =
            REAL(Recv)(&ping, sizeof ping, MPI_BYTE, parent, SYNC_TAG, owners, MPI_STATUS_IGNORE);
    }
    return ping.marker;
}

/* In each step, every owner that is already measured measures one more. */
static struct marker measure_among_owners(enum sync_effort effort)
{
    struct marker marker = {.local_ns = now_ns()};
    int rank = 0, size = 1;

    REAL(Comm_rank)(owners, &rank);
    REAL(Comm_size)(owners, &size);
    for (int step = 1; step < size; step *= 2) {
        if (rank < step && rank + step < size)
            serve(rank + step, effort, &marker);
        else if (rank >= step && rank < 2 * step)
            marker = answer(rank - step);
    }
    return marker;
}

static struct marker measure_and_share(enum sync_effort effort)
{
    static rankweave_site site = {.name = "clock sync", .category = OWN_CATEGORY};
    struct marker marker = {0};
    MPI_Request shared;

    rankweave_begin(&site);
    if (owners != MPI_COMM_NULL)
        marker = measure_among_owners(effort);
    wait_asleep(REAL(Ibcast)(&marker, sizeof marker, MPI_BYTE, 0, siblings, &shared), &shared);
    rankweave_end();
    return marker;
}

void clock_sync_measure(enum sync_effort effort)
{
    struct marker marker = {.local_ns = facts.calibration.last_ns};

    if (has_several_clocks)
        marker = measure_and_share(effort);
    else if (facts.markers.count)
        return;
    session_define(BLOCK_MARKER, &marker, NULL, 0);
    (void)ARRAY_PUSH(facts.markers, marker);
}

const struct clock_facts *clock_sync_facts(void)
{
    return &facts;
}

void clock_sync_stop(void)
{
    if (has_several_clocks && owners != MPI_COMM_NULL)
        REAL(Comm_free)(&owners);
    if (has_several_clocks)
        REAL(Comm_free)(&siblings);
    ARRAY_FREE(facts.markers);
}
