/* planted PATTERN SLOW_RANKS: a job with a known cause of waiting. Ranks sleep in place of work, so
 * that many can share few cores. SLOW_RANKS is a bit mask, or -1 for another rank in each step.
 * PATTERN is allreduce, bare (the same with no spans), halo (the same with a span in the
 * category "mpi" around the call), chain, transfer, write (collectively, to a file), spin
 * (computing in place of sleeping), or paused (rank 0 is slow first, while recording is paused). */
#include <rankweave.h>

#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    STEPS = 8,
    WORK_US = 10000,
    LARGE_BYTES = 16 << 20
};

static int rank, ranks;

static void work(int is_slow, int has_spans)
{
    if (has_spans)
        RANKWEAVE_BEGIN("backward");
    usleep(is_slow ? 5 * WORK_US : WORK_US);
    if (!has_spans)
        return;
    RANKWEAVE_END();
    RANKWEAVE_SPAN("optimizer");
    usleep(WORK_US);
}

/* Only the next rank ever waits for the slow one itself. */
static void pass_along(void)
{
    int token = 0;

    if (rank > 0)
        MPI_Recv(&token, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank + 1 < ranks)
        MPI_Send(&token, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
}

static void meet_in_span(void)
{
    int sum = 0;

    RANKWEAVE_SPAN_IN("mpi", "halo exchange");
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

/* For so long that a rank which loses its core for a moment does not become the cause. */
static void swap_large_buffers(void)
{
    static char out[LARGE_BYTES], in[LARGE_BYTES];

    for (int i = 0; i < 16; i++)
        MPI_Sendrecv(out, LARGE_BYTES, MPI_BYTE, rank ^ 1, 0, in, LARGE_BYTES, MPI_BYTE, rank ^ 1,
                     0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void write_large_buffer(void)
{
    static char buffer[LARGE_BYTES];
    MPI_File file;

    MPI_File_open(MPI_COMM_WORLD, "data",
                  MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                  &file);
    MPI_File_write_at_all(file, (MPI_Offset)rank * LARGE_BYTES, buffer, LARGE_BYTES, MPI_BYTE,
                          MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void spin(void)
{
    for (clock_t end = clock() + WORK_US * (CLOCKS_PER_SEC / 1000000); clock() < end;)
        continue;
    MPI_Barrier(MPI_COMM_WORLD);
}

static void be_slow_unrecorded(void)
{
    MPI_Pcontrol(0);
    usleep(rank == 0 ? 60 * WORK_US : 0);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Pcontrol(1);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    long slow = strtol(argv[2], NULL, 0);
    void (*whole_step)(void) = strcmp(argv[1], "transfer") == 0 ? swap_large_buffers
                               : strcmp(argv[1], "write") == 0  ? write_large_buffer
                               : strcmp(argv[1], "spin") == 0   ? spin
                                                                : NULL;

    if (strcmp(argv[1], "paused") == 0)
        be_slow_unrecorded();
    for (int step = 0, sum = 0; step < STEPS; step++) {
        if (whole_step) {
            whole_step();
            continue;
        }
        work(slow < 0 ? step % ranks == rank : (slow >> rank & 1) != 0,
             strcmp(argv[1], "bare") != 0);
        if (strcmp(argv[1], "chain") == 0)
            pass_along();
        else if (strcmp(argv[1], "halo") == 0)
            meet_in_span();
        else
            MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
