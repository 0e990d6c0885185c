/* Nobody knows in advance who will send to it, and asking everyone would be quadratic. So ranks
 * send synchronously, and join a nonblocking reduction once their parcels have been taken; when
 * that completes, none is under way. A synchronous send also moves its data only when the
 * receiver asks, which is the flow control. */
#include "mpi/rank_team.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum {
    SENDS_IN_FLIGHT = 16,
    IDLE_SPINS = 64
};

struct progress {
    struct rank_team *team;
    const struct exchange *exchange;
    int tag;
    MPI_Request sends[SENDS_IN_FLIGHT];
    size_t started, finished;
    unsigned idle;
};

static void receive_one(struct progress *progress)
{
    struct rank_team *team = progress->team;
    MPI_Status status;
    int arrived = 0, size = 0;

    REAL(Iprobe)(MPI_ANY_SOURCE, progress->tag, team->comm, &arrived, &status);
    if (!arrived) {
        /* With more ranks than cores, the rank that we wait for may need ours. */
        if (++progress->idle > IDLE_SPINS)
            sched_yield();
        return;
    }
    REAL(Get_count)(&status, MPI_BYTE, &size);
    REAL(Recv)
    (team->inbox, size, MPI_BYTE, status.MPI_SOURCE, progress->tag, team->comm, MPI_STATUS_IGNORE);
    progress->exchange->handler(progress->exchange->context,
                                &(struct parcel){status.MPI_SOURCE, team->inbox, (size_t)size});
    progress->idle = 0;
}

static bool is_complete(MPI_Request *request)
{
    int complete = 0;

    return REAL(Test)(request, &complete, MPI_STATUS_IGNORE) != MPI_SUCCESS || complete;
}

static void start_send(struct progress *progress)
{
    const struct parcel *parcel = &progress->exchange->parcels[progress->started];
    MPI_Request *request = &progress->sends[progress->started++ % SENDS_IN_FLIGHT];

    *request = MPI_REQUEST_NULL;
    if (parcel->member == progress->team->team.member)
        progress->exchange->handler(progress->exchange->context, parcel);
    else
        REAL(Issend)
    (parcel->data, (int)parcel->size, MPI_BYTE, parcel->member, progress->tag, progress->team->comm,
     request);
}

static void exchange_by_mpi(struct team *base, const struct exchange *exchange)
{
    struct rank_team *team = (struct rank_team *)base;
    /* A quick rank may be one round ahead, but never two. */
    struct progress progress = {.team = team, .exchange = exchange, .tag = team->round ^= 1};
    int64_t own[TEAM_VALUE_LIMIT];
    MPI_Request reduction;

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
    while (!is_complete(&reduction))
        receive_one(&progress);
}

bool rank_team_start(struct rank_team *team, MPI_Comm comm)
{
    *team = (struct rank_team){
        .team.exchange = exchange_by_mpi, .comm = comm, .inbox = malloc(PARCEL_SIZE_LIMIT)};
    REAL(Comm_rank)(comm, &team->team.member);
    REAL(Comm_size)(comm, &team->team.size);
    team->team.world_size = team->team.size;
    return team->inbox;
}

void rank_team_free(struct rank_team *team)
{
    free(team->inbox);
}
