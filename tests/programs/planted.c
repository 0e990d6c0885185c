/* planted PATTERN SLOW_RANKS: a job with a known cause of waiting. Ranks sleep in place of work, so
 * that many can share few cores. SLOW_RANKS is a bit mask, or -1 for another rank in each step.
 * PATTERN is allreduce, bare (the same with no spans), halo (the same with a span in the
 * category "mpi" around the call), chain, or transfer. */
#include <rankweave.h>

#include <mpi.h>
#include <stdlib.h>
#include <string.h>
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

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    long slow = strtol(argv[2], NULL, 0);
    for (int step = 0, sum = 0; step < STEPS; step++) {
        if (strcmp(argv[1], "transfer") == 0) {
            swap_large_buffers();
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
