/* Makes communicators in every way on 4 ranks, names each, and calls a barrier on it. */
#include "expect.h"

#include <stdbool.h>

static MPI_Comm made;

static MPI_Comm show(const char *name)
{
    if (made != MPI_COMM_NULL)
        MPI_Barrier(named(made, name));
    return made;
}

static MPI_Group group_of(int count, const int *members)
{
    MPI_Group world, group;

    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, count, members, &group);
    return group;
}

static void from_groups(void)
{
    MPI_Comm_create(MPI_COMM_WORLD, group_of(3, (int[]){3, 0, 1}), &made);
    show("created");
    for (int i = 0; rank % 2 && i < 2; i++) {
        MPI_Comm_create_group(MPI_COMM_WORLD, group_of(2, (int[]){3, 1}), 5, &made);
        show(i ? "odd again" : "odd");
    }
    MPI_Comm_split(MPI_COMM_WORLD, rank ? 0 : MPI_UNDEFINED, 0, &made);
    show("all but 0");
}

static void duplicates(void)
{
    MPI_Request request;

    /* The second is likely to get the handle of the first. */
    MPI_Comm_dup(MPI_COMM_WORLD, &made);
    show("first copy");
    MPI_Comm_free(&made);
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, MPI_INFO_NULL, &made);
    MPI_Comm_idup(show("second copy"), &made, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    show("copy of a copy");
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &made);
    show("host");
}

static void axes(void)
{
    MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){2, 2}, (int[]){false, false}, false, &made);
    MPI_Comm grid = show("grid");
    MPI_Cart_sub(grid, (int[]){false, true}, &made);
    show("tp");
    MPI_Cart_sub(grid, (int[]){true, false}, &made);
    show("DATA_PARALLEL_GROUP");
}

static void intercommunicators(void)
{
    made = last_against_rest();
    MPI_Comm_dup(show("across"), &made);
    MPI_Intercomm_merge(show("across again"), rank != 3, &made);
    show("merged");
}

int main(void)
{
    MPI_Init(NULL, NULL);
    expect_start();
    from_groups();
    duplicates();
    axes();
    intercommunicators();
    return MPI_Finalize();
}
