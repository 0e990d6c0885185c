#include "base/notice.h"
#include "mpi/job/rank_team.h"
#include "mpi_commands/collect.h"
#include "mpi_commands/mpi_commands.h"

#include <stdlib.h>

static struct rank_team world;

static void end_all(void)
{
    notice("process %d ran " OUT_OF_MEMORY, world.team.member);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static void widen_inbox(struct rank_team *team, size_t size)
{
    free(team->inbox);
    team->inbox = malloc(size);
    team->inbox_size = size;
    if (!team->inbox)
        end_all();
}

static struct team *start(void)
{
    int provided;

    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    if (!rank_team_start(&world, MPI_COMM_WORLD))
        end_all();
    world.widen_inbox = widen_inbox;
    world.may_sleep = true;
    return &world.team;
}

static void finish(void)
{
    rank_team_free(&world);
    MPI_Finalize();
}

EXPORTED const struct mpi_commands rankweave_private_mpi_commands = {start, finish, collect_spools};
