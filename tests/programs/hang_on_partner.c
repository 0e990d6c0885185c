/* hang_on_partner KIND: of four ranks, rank 2 stays away from what the others need of it. A rank
 * that gets through ends in a barrier. */
#include <rankweave.h>

#include "persistent_form.h"

#include <mpi.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

enum {
    CULPRIT = 2,
    MOST_REQUESTS = 120
};

static int rank, value, values[MOST_REQUESTS];
static const char *kind;
static MPI_Request requests[MOST_REQUESTS];
static MPI_Win window;

static bool is(const char *name)
{
    return strcmp(kind, name) == 0;
}

static void culprit_stays_away(void)
{
    RANKWEAVE_SPAN("load data");
    while (rank == CULPRIT)
        pause();
}

static void make_window(void)
{
    MPI_Win_create(values, sizeof values, sizeof *values, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
}

static void put_to(int target)
{
    MPI_Put(&value, 1, MPI_INT, target, rank, 1, MPI_INT, window);
}

static void window_collective(void)
{
    if (is("create"))
        culprit_stays_away();
    make_window();
    MPI_Win_fence(0, window);
    if (is("fence"))
        culprit_stays_away();
    MPI_Win_fence(0, window);
    culprit_stays_away();
    MPI_Win_free(&window);
}

static MPI_Group group_of(int first, int second)
{
    MPI_Group world, group;

    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 2, (int[]){first, second}, &group);
    return group;
}

/* Rank 0 is the target of ranks 1 and 2, or their origin. The first epoch goes well. */
static void epoch(void)
{
    MPI_Group partners = rank ? group_of(0, 3) : group_of(1, CULPRIT);
    bool is_origin = (rank == 0) == is("start");

    if (rank)
        MPI_Group_excl(partners, 1, (int[]){1}, &partners);
    make_window();
    for (int round = 0; round < 2 && rank < 3; round++) {
        if (round)
            culprit_stays_away();
        if (is_origin) {
            MPI_Win_start(partners, 0, window);
            put_to(rank ? 0 : CULPRIT);
            MPI_Win_complete(window);
            continue;
        }
        MPI_Win_post(partners, 0, window);
        for (int done = 0; is("win_test") && !done; usleep(100))
            MPI_Win_test(window, &done);
        if (!is("win_test"))
            MPI_Win_wait(window);
    }
}

static void write_under_lock(int type, int target)
{
    MPI_Win_lock(type, target, 0, window);
    put_to(target);
    MPI_Win_flush(target, window);
}

/* Rank 2 keeps the lock of rank 3, which ranks 0 and 1 have held before and now want again. */
static void lock(void)
{
    make_window();
    write_under_lock(MPI_LOCK_EXCLUSIVE, 3);
    MPI_Win_unlock(3, window);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == CULPRIT)
        write_under_lock(MPI_LOCK_EXCLUSIVE, 3);
    MPI_Barrier(MPI_COMM_WORLD);
    culprit_stays_away();
    if (rank == 0)
        write_under_lock(MPI_LOCK_EXCLUSIVE, 3);
    if (rank == 1) {
        MPI_Win_lock_all(0, window);
        put_to(3);
        MPI_Win_flush_all(window);
    }
}

/* Ranks 0 and 1 each hold the lock that the other wants. */
static void crossed_locks(void)
{
    make_window();
    if (rank < 2)
        write_under_lock(MPI_LOCK_EXCLUSIVE, 2 + rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank < 2)
        write_under_lock(MPI_LOCK_EXCLUSIVE, 3 - rank);
}

/* This hangs only where the target's process has to serve an access. */
static void flush(void)
{
    make_window();
    MPI_Win_lock_all(0, window);
    MPI_Barrier(MPI_COMM_WORLD);
    culprit_stays_away();
    while (rank == 0) {
        put_to(CULPRIT);
        MPI_Win_flush(CULPRIT, window);
    }
    while (rank == 1) {
        MPI_Rget(&value, 1, MPI_INT, CULPRIT, 0, 1, MPI_INT, window, requests);
        MPI_Wait(requests, MPI_STATUS_IGNORE);
    }
}

/* On a line, the wait spreads from rank 2 to its neighbours, and a step later to rank 0. */
static void neighbours(void)
{
    MPI_Comm line;

    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){4}, (int[]){0}, 0, &line);
    for (int step = 0; step < 3; step++) {
        if (step)
            culprit_stays_away();
        if (is("neighbours")) {
            MPI_Neighbor_allgather(&value, 1, MPI_INT, values, 1, MPI_INT, line);
        } else {
            MPI_Ineighbor_allgather(&value, 1, MPI_INT, values, 1, MPI_INT, line, requests);
            MPI_Wait(requests, MPI_STATUS_IGNORE);
        }
    }
}

static void persistent(void)
{
#ifdef PERSISTENT_FORM
    PERSISTENT_FORM(Allreduce)
    (&value, values, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, requests);
    for (int round = 0; round < 3; round++) {
        if (round == 2)
            culprit_stays_away();
        MPI_Start(requests);
        MPI_Wait(requests, MPI_STATUS_IGNORE);
    }
#endif
}

static void file_collective(void)
{
    MPI_File file;

    if (is("open"))
        culprit_stays_away();
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_ordered(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE);
    culprit_stays_away();
    MPI_File_write_ordered(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE);
}

/* Rank 0 asks rank 3 and rank 2 in turn for messages, and needs only those of rank 2. */
static void some_requests(void)
{
    int count = is("few_requests") ? 12 : MOST_REQUESTS;
    MPI_Request others[MOST_REQUESTS];

    for (int i = 0; rank == 0 && i < count / 2; i++) {
        MPI_Irecv(&values[2 * i], 1, MPI_INT, 3, i, MPI_COMM_WORLD, &others[i]);
        if (!is("row_of_requests"))
            MPI_Irecv(&values[2 * i + 1], 1, MPI_INT, CULPRIT, i, MPI_COMM_WORLD, &requests[i]);
    }
    for (int i = 0; rank == 0 && is("row_of_requests") && i < count / 2; i++)
        MPI_Irecv(&values[2 * i + 1], 1, MPI_INT, CULPRIT, i, MPI_COMM_WORLD, &requests[i]);
    requests[count / 2] = MPI_REQUEST_NULL;
    if (rank == 0)
        MPI_Waitall(count / 2 + 1, requests, MPI_STATUSES_IGNORE);
    culprit_stays_away();
}

/* Ranks 0 and 1 poll for rank 2, each with a receive from rank 3 left open. */
static void polls(void)
{
    culprit_stays_away();
    if (rank == 3)
        return;
    MPI_Irecv(&values[0], 1, MPI_INT, 3, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&values[1], 1, MPI_INT, CULPRIT, 0, MPI_COMM_WORLD, &requests[1]);
    for (int done = 0; !done; usleep(100)) {
        if (rank == 0)
            MPI_Test(&requests[1], &done, MPI_STATUS_IGNORE);
        else
            MPI_Iprobe(CULPRIT, 1, MPI_COMM_WORLD, &done, MPI_STATUS_IGNORE);
    }
}

/* Nobody is stuck: all are at work, and look for a message now and then. */
static void lookouts(void)
{
    for (int found = 0; !found; usleep(1000))
        MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *kinds;
        void (*run)(void);
    } hangs[] = {{"create fence free", window_collective},
                 {"start win_wait win_test", epoch},
                 {"lock", lock},
                 {"crossed_locks", crossed_locks},
                 {"flush", flush},
                 {"neighbours nonblocking_neighbours", neighbours},
                 {"persistent", persistent},
                 {"open write", file_collective},
                 {"few_requests row_of_requests mixed_requests", some_requests},
                 {"polls", polls},
                 {"lookouts", lookouts}};

    /* Never outlives a test that fails to end it. */
    alarm(120);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    kind = argv[1];
    for (size_t i = 0; i < sizeof hangs / sizeof *hangs; i++) {
        if (strstr(hangs[i].kinds, kind)) {
            hangs[i].run();
            break;
        }
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
