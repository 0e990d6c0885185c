/* Windows, files and neighbourhoods, on three ranks. Usage: partners SCENE */
#include "expect.h"
#include "persistent_form.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static MPI_Comm comm;
static int values[8];

static MPI_Win new_window(void)
{
    MPI_Win window;
    int *base;

    MPI_Win_allocate(sizeof values, sizeof *values, MPI_INFO_NULL, comm, &base, &window);
    return window;
}

static MPI_Group group_of(int count, const int *world_ranks)
{
    MPI_Group world, group;

    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, count, world_ranks, &group);
    MPI_Group_free(&world);
    return group;
}

/* Each rank exposes its window to the one `shift` places on. Groups get each other's handles. */
static void epoch(MPI_Win window, int shift)
{
    MPI_Group origins = group_of(1, (int[]){(rank + shift) % size});
    MPI_Group targets = group_of(1, (int[]){(rank + size - shift) % size});

    MPI_Win_post(origins, 0, window);
    MPI_Win_start(targets, 0, window);
    MPI_Win_complete(window);
    if (shift == 1)
        MPI_Win_wait(window);
    for (int is_over = shift == 1; !is_over;)
        MPI_Win_test(window, &is_over);
    MPI_Group_free(&targets);
    MPI_Group_free(&origins);
}

static void windows(void)
{
    MPI_Win first = new_window(), second = new_window();
    MPI_Request request;

    MPI_Win_set_name(first, "tp");
    MPI_Win_fence(0, second);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, second);
    epoch(first, 1);
    epoch(first, 2);
    MPI_Win_post(MPI_GROUP_EMPTY, 0, first);
    MPI_Win_wait(first);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, second);
    MPI_Rput(values, 1, MPI_INT, 0, 0, 1, MPI_INT, second, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_unlock(0, second);
    MPI_Win_free(&second);
    MPI_Win_free(&first);
}

static void files(void)
{
    MPI_File file;
    MPI_Request request;
    MPI_Offset length;

    for (int round = 0; round < 2; round++) {
        REQUIRE(MPI_File_open(comm, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
                              &file) == MPI_SUCCESS);
        MPI_File_set_size(file, 64);
        if (rank == 1)
            MPI_File_get_size(file, &length);
        MPI_File_write_at_all_begin(file, rank, values, 1, MPI_BYTE);
        MPI_File_write_at_all_end(file, values, MPI_STATUS_IGNORE);
        MPI_File_iwrite_at(file, rank, values, 1, MPI_BYTE, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_File_iread_at_all(file, rank, values, 1, MPI_BYTE, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_File_sync(file);
        MPI_File_close(&file);
    }
}

static void neighbourhoods(void)
{
    int own = size - 1 - rank, next = (own + 1) % size, previous = (own + size - 1) % size;
    /* GCC would take it for an array without room. */
    const int *volatile unweighted = MPI_UNWEIGHTED;
    MPI_Comm line, star, ring;
    MPI_Request request;

    MPI_Cart_create(comm, 1, &size, (int[]){0}, 0, &line);
    MPI_Graph_create(comm, 3, (int[]){2, 3, 4}, (int[]){1, 2, 0, 0}, 0, &star);
    MPI_Dist_graph_create_adjacent(comm, 2, (int[]){next, next}, unweighted, 2,
                                   (int[]){previous, previous}, unweighted, MPI_INFO_NULL, 0,
                                   &ring);
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, values, 1, MPI_INT, line);
    MPI_Neighbor_alltoall(values + 4, 1, MPI_INT, values, 1, MPI_INT, star);
    MPI_Ineighbor_allgather(&rank, 1, MPI_INT, values, 1, MPI_INT, ring, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
#ifdef PERSISTENT_FORM
    PERSISTENT_FORM(Neighbor_allgather)
    (&rank, 1, MPI_INT, values, 1, MPI_INT, line, MPI_INFO_NULL, &request);
    MPI_Request_free(&request);
#endif
}

static void *flood_and_die(void *unused)
{
    while (access("entering", F_OK) != 0)
        usleep(1000);
    usleep(300000);
    for (int i = 0; i < 400000; i++) {
        RANKWEAVE_SPAN("flood");
    }
    raise(SIGKILL);
    return unused;
}

/* Rank 0 dies in a call that the others never join, long after a flight recorder has wrapped. */
static void stuck(void)
{
    MPI_Comm ring;
    pthread_t thread;

    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, (int[]){1}, 0, &ring);
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, values, 1, MPI_INT, ring);
    while (rank != 0)
        pause();
    pthread_create(&thread, NULL, flood_and_die, NULL);
    fclose(fopen("entering", "w"));
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, values, 1, MPI_INT, ring);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    expect_start();
    comm = reversed_world();
    if (strcmp(argv[1], "stuck") == 0)
        stuck();
    windows();
    files();
    neighbourhoods();
    MPI_Pcontrol(0);
    MPI_Pcontrol(1);
    return MPI_Finalize();
}
