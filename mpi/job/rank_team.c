/* Nobody knows in advance who will send to it, and asking everyone would be quadratic. So ranks
 * send synchronously, and join a nonblocking reduction once their parcels have been taken; when
 * that completes, none is under way.
 *
 * MPI pushes the first tens of kilobytes of even a synchronous send into the receiver's memory.
 * Member 0 hears from everyone, so whoever has much for it knocks first, and it admits only a few
 * at a time. That is the flow control. */
#include "mpi/job/rank_team.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    SENDS_IN_FLIGHT = 16,
    IDLE_SPINS = 64,
    SPINS_BEFORE_SLEEP = 10000,
    SLEEP_NS = 50000,
    BYTES_WITHOUT_KNOCKING = 1024,
    ADMITTED_PARCEL_LIMIT = 32
};

enum tag {
    TAG_PARCEL,
    TAG_KNOCK, /* holds the number of parcels that wait */
    TAG_ADMITTED_PARCEL,
    TAG_COUNT
};

struct progress {
    struct rank_team *team;
    const struct exchange *exchange;
    MPI_Request sends[SENDS_IN_FLIGHT];
    size_t started, finished;
    bool is_admitted;
    int64_t awaited_parcels; /* on member 0: admitted, and not yet here */
    unsigned idle;
};

/* A quick rank may be one round ahead, but never two. */
static int tag_in_round(const struct rank_team *team, enum tag tag)
{
    return team->round * TAG_COUNT + (int)tag;
}

/* Takes a message into the inbox, if one has arrived. */
static bool take(struct rank_team *team, enum tag tag, struct parcel *parcel)
{
    MPI_Status status;
    int arrived = 0, size = 0;

    REAL(Iprobe)(MPI_ANY_SOURCE, tag_in_round(team, tag), team->comm, &arrived, &status);
    if (!arrived)
        return false;
    int source = status.MPI_SOURCE;
    REAL(Get_count)(&status, MPI_BYTE, &size);
    if ((size_t)size > team->inbox_size && team->widen_inbox)
        team->widen_inbox(team, (size_t)size);
    REAL(Recv)(team->inbox, size, MPI_BYTE, source, status.MPI_TAG, team->comm, MPI_STATUS_IGNORE);
    *parcel = (struct parcel){source, team->inbox, (size_t)size};
    return true;
}

static void receive_one(struct progress *progress)
{
    struct rank_team *team = progress->team;
    const struct exchange *exchange = progress->exchange;
    bool may_admit = team->team.member == 0 && progress->awaited_parcels < ADMITTED_PARCEL_LIMIT;
    struct parcel parcel;

    if (may_admit && take(team, TAG_KNOCK, &parcel)) {
        progress->awaited_parcels += *(const int64_t *)parcel.data;
    } else if (progress->awaited_parcels && take(team, TAG_ADMITTED_PARCEL, &parcel)) {
        progress->awaited_parcels--;
        exchange->handler(exchange->context, &parcel);
    } else if (take(team, TAG_PARCEL, &parcel)) {
        exchange->handler(exchange->context, &parcel);
    } else {
        /* With more ranks than cores, the rank that we wait for may need ours. */
        if (++progress->idle > SPINS_BEFORE_SLEEP && team->may_sleep)
            nanosleep(&(struct timespec){.tv_nsec = SLEEP_NS}, NULL);
        else if (progress->idle > IDLE_SPINS)
            sched_yield();
        return;
    }
    progress->idle = 0;
}

static bool is_complete(MPI_Request *request)
{
    int complete = 0;

    return REAL(Test)(request, &complete, MPI_STATUS_IGNORE) != MPI_SUCCESS || complete;
}

static void receive_until_complete(struct progress *progress, MPI_Request *request)
{
    while (!is_complete(request))
        receive_one(progress);
}

static void knock_if_needed(struct progress *progress)
{
    const struct exchange *exchange = progress->exchange;
    struct rank_team *team = progress->team;
    MPI_Request knock = MPI_REQUEST_NULL;
    int64_t count = 0;
    size_t bytes = 0;

    for (size_t i = 0; i < exchange->parcel_count; i++) {
        if (exchange->parcels[i].member == 0) {
            count++;
            bytes += exchange->parcels[i].size;
        }
    }
    if (team->team.member == 0 || bytes <= BYTES_WITHOUT_KNOCKING)
        return;
    int tag = tag_in_round(team, TAG_KNOCK);
    REAL(Issend)(&count, sizeof count, MPI_BYTE, 0, tag, team->comm, &knock);
    receive_until_complete(progress, &knock);
    progress->is_admitted = true;
}

static void start_send(struct progress *progress)
{
    const struct parcel *parcel = &progress->exchange->parcels[progress->started];
    const struct rank_team *team = progress->team;
    MPI_Request *request = &progress->sends[progress->started++ % SENDS_IN_FLIGHT];
    int to = parcel->member, size = (int)parcel->size;
    int tag =
        tag_in_round(team, to == 0 && progress->is_admitted ? TAG_ADMITTED_PARCEL : TAG_PARCEL);

    *request = MPI_REQUEST_NULL;
    if (to == team->team.member)
        progress->exchange->handler(progress->exchange->context, parcel);
    else
        REAL(Issend)(parcel->data, size, MPI_BYTE, to, tag, team->comm, request);
}

static void exchange_by_mpi(struct team *base, const struct exchange *exchange)
{
    struct rank_team *team = (struct rank_team *)base;
    struct progress progress = {.team = team, .exchange = exchange};
    int64_t own[TEAM_VALUE_LIMIT];
    MPI_Request reduction = MPI_REQUEST_NULL;

    team->round ^= 1;
    knock_if_needed(&progress);
    while (progress.finished < exchange->parcel_count) {
        if (progress.started < MIN(exchange->parcel_count, progress.finished + SENDS_IN_FLIGHT))
            start_send(&progress);
        else if (is_complete(&progress.sends[progress.finished % SENDS_IN_FLIGHT]))
            progress.finished++;
        else
            receive_one(&progress);
    }
    memcpy(own, exchange->values, (size_t)exchange->value_count * sizeof *own);
    REAL(Iallreduce)
    (own, exchange->values, exchange->value_count, MPI_INT64_T, MPI_MAX, team->comm, &reduction);
    receive_until_complete(&progress, &reduction);
}

bool rank_team_start(struct rank_team *team, MPI_Comm comm)
{
    *team = (struct rank_team){.team.exchange = exchange_by_mpi,
                               .comm = comm,
                               .inbox = malloc(PARCEL_SIZE_LIMIT),
                               .inbox_size = PARCEL_SIZE_LIMIT};
    REAL(Comm_rank)(comm, &team->team.member);
    REAL(Comm_size)(comm, &team->team.size);
    team->team.world_size = team->team.size;
    return team->inbox;
}

void rank_team_free(struct rank_team *team)
{
    free(team->inbox);
}
