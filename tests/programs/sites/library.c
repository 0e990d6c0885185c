/* A library that calls MPI from deep inside, through a large frame and one of varying size. */
#include <mpi.h>

#define KEPT __attribute__((noinline, noclone))

void solve(int room, void (*monitor)(void));

static volatile int sink;

static KEPT void reduce(void)
{
    int value = 0;

    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* reduce */
    sink = value;
}

static KEPT void with_large_frame(void)
{
    volatile char text[10000];

    text[sink] = 0;
    reduce();
    sink = text[0];
}

static KEPT void with_varying_frame(int room)
{
    volatile char text[room];

    text[0] = 0;
    reduce();
    sink = text[0];
}

void solve(int room, void (*monitor)(void))
{
    if (room)
        with_varying_frame(room);
    else
        with_large_frame();
    monitor();
    sink = 0;
}
