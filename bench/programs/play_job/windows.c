/* Steps with one-sided communication. */
#include "grid.h"
#include "patterns.h"
#include "work.h"

#include <stdbool.h>

static const double sent = 1;

/* Each rank has a place in it for each other. */
static MPI_Win make_window(const struct replica *replica)
{
    MPI_Win window;
    double *memory;
    MPI_Win_allocate(MAX_RANKS * sizeof *memory, sizeof *memory, MPI_INFO_NULL, replica->comm,
                     &memory, &window);
    return window;
}

static void put(const struct replica *replica, int target, MPI_Win window)
{
    MPI_Put(&sent, 1, MPI_DOUBLE, target, replica->rank, 1, MPI_DOUBLE, window);
}

static void fence(const struct replica *replica, const struct phase *phase)
{
    MPI_Win window = make_window(replica);
    MPI_Win_fence(0, window);
    for (int step = 0; step < phase->steps; step++) {
        work(replica, phase, step);
        put(replica, (replica->rank + 1) % replica->size, window);
        MPI_Win_fence(0, window);
    }
    MPI_Win_free(&window);
}

/* Returns how many there are. In a small grid, one rank may lie on two sides. */
static int list_neighbours(const struct grid *grid, int ranks[MAX_SIDES])
{
    bool is_listed[MAX_RANKS] = {false};
    int count = 0;
    for (int side = 0; side < grid->sides; side++) {
        int rank = grid->neighbours[side];
        if (rank != MPI_PROC_NULL && !is_listed[rank]) {
            is_listed[rank] = true;
            ranks[count++] = rank;
        }
    }
    return count;
}

static void post_start(const struct replica *replica, const struct phase *phase)
{
    struct grid grid = make_grid(replica, phase);
    int ranks[MAX_SIDES];
    int count = list_neighbours(&grid, ranks);
    MPI_Group all, neighbours;
    MPI_Comm_group(replica->comm, &all);
    MPI_Group_incl(all, count, ranks, &neighbours);
    MPI_Win window = make_window(replica);
    for (int step = 0; step < phase->steps; step++) {
        work(replica, phase, step);
        MPI_Win_post(neighbours, 0, window);
        MPI_Win_start(neighbours, 0, window);
        for (int i = 0; i < count; i++)
            put(replica, ranks[i], window);
        MPI_Win_complete(window);
        MPI_Win_wait(window);
    }
    MPI_Win_free(&window);
    MPI_Group_free(&neighbours);
    MPI_Group_free(&all);
    MPI_Comm_free(&grid.comm);
}

static void lock_all_flush(const struct replica *replica, const struct phase *phase)
{
    int next = (replica->rank + 1) % replica->size;
    MPI_Win window = make_window(replica);
    MPI_Win_lock_all(0, window);
    for (int step = 0; step < phase->steps; step++) {
        work(replica, phase, step);
        put(replica, next, window);
        MPI_Win_flush(next, window);
        MPI_Barrier(replica->comm);
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

/* The lock is usually held for a quarter of the time. A slow rank does its extra work under it. */
static void exclusive_lock(const struct replica *replica, const struct phase *phase)
{
    MPI_Win window = make_window(replica);
    for (int step = 0; step < phase->steps; step++) {
        struct work planned = work_of(replica, phase, step);
        long locked_us = planned.usual_us / (4 * replica->size);
        work_for(phase, planned.usual_us - locked_us);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, phase->root, 0, window);
        put(replica, phase->root, window);
        MPI_Win_flush(phase->root, window);
        sleep_for(locked_us + planned.extra_us);
        MPI_Win_unlock(phase->root, window);
    }
    MPI_Win_free(&window);
}

const struct pattern window_patterns[] = {
    {"fence", fence},
    {"post_start", post_start},
    {"lock_all_flush", lock_all_flush},
    {"exclusive_lock", exclusive_lock},
    {0},
};
