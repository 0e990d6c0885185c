#include "trace/team/team.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct counting {
    struct team *team;
    const struct exchange *exchange;
};

static void count_parcel(struct team *team, const struct parcel *parcel)
{
    if (parcel->member == team->member)
        return;
    team->traffic.parcels++;
    team->traffic.bytes += parcel->size;
}

static void count_and_handle(void *context, const struct parcel *parcel)
{
    const struct counting *counting = context;

    count_parcel(counting->team, parcel);
    counting->exchange->handler(counting->exchange->context, parcel);
}

void team_exchange(struct team *team, const struct exchange *exchange)
{
    struct exchange counted = *exchange;

    counted.handler = count_and_handle;
    counted.context = &(struct counting){team, exchange};
    team->traffic.rounds++;
    for (size_t i = 0; i < exchange->parcel_count; i++)
        count_parcel(team, &exchange->parcels[i]);
    team->exchange(team, &counted);
}

void team_exchange_alone(struct team *team, const struct exchange *exchange)
{
    (void)team;
    for (size_t i = 0; i < exchange->parcel_count; i++)
        exchange->handler(exchange->context, &exchange->parcels[i]);
}

void team_log_traffic(struct team *team, const char *task)
{
    const char *path = getenv("RANKWEAVE_PRIVATE_TRAFFIC");
    int fd = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666) : -1;

    if (fd >= 0) {
        dprintf(fd, "%s %d %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", task, team->member,
                team->traffic.rounds, team->traffic.parcels, team->traffic.bytes);
        close(fd);
    }
    team->traffic = (struct team_traffic){0};
}
