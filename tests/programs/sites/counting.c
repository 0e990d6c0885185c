/* Counts its own calls, and prints "RANK FUNCTION LINE COUNT" for each line that made any. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#define COUNTED(function, ...) \
    (names[__LINE__] = #function, counts[__LINE__]++, function(__VA_ARGS__))

enum {
    LINE_LIMIT = 100
};

static const char *names[LINE_LIMIT];
static long counts[LINE_LIMIT];
static int rank, size;
static double values[100];

static __attribute__((noinline)) void pass_on(void)
{
    MPI_Request request;
    int done = 0, next = (rank + 1) % size, previous = (rank + size - 1) % size;

    COUNTED(MPI_Irecv, values, 10, MPI_DOUBLE, previous, 0, MPI_COMM_WORLD, &request);
    COUNTED(MPI_Send, values + 10, 10, MPI_DOUBLE, next, 0, MPI_COMM_WORLD);
    while (!done)
        COUNTED(MPI_Test, &request, &done, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int found;

    COUNTED(MPI_Init, &argc, &argv);
    COUNTED(MPI_Comm_rank, MPI_COMM_WORLD, &rank);
    COUNTED(MPI_Comm_size, MPI_COMM_WORLD, &size);
    for (int step = 0; step < 5; step++) {
        for (int i = 0; i < 1000 * rank; i++)
            COUNTED(MPI_Iprobe, MPI_ANY_SOURCE, 99, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        usleep(rank == 1 ? 10000 : 0);
        COUNTED(MPI_Allreduce, MPI_IN_PLACE, values, 100, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        usleep(rank == 0 ? 2000 : 0);
        pass_on();
        COUNTED(MPI_Allreduce, MPI_IN_PLACE, values, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    COUNTED(MPI_Finalize);
    for (int line = 0; line < LINE_LIMIT; line++)
        if (counts[line])
            printf("%d %s %d %ld\n", rank, names[line], line, counts[line]);
    return 0;
}
