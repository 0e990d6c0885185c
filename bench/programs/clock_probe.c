/* Notes the true time of its own spans, so that a trace can be judged against it.
 *
 *   clock_probe collectives|messages|silent SECONDS finalize|abort [FILLER_SPANS [PAUSE_US]]
 *
 * A step is one "probe" span, some filler spans, a pause, and a message to each neighbour in a
 * ring. "collectives" adds an allreduce or a barrier; "silent" has one step and sends nothing.
 * Each probe leaves a line in probes.RANK: the cycle counter before it, the host's monotonic clock
 * in ns, and the counter after it. */
#include <mpi.h>
#include <rankweave.h>

#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int rank, size;

static uint64_t read_counter(void)
{
    uint64_t ticks = 0;

#if defined(__x86_64__)
    __builtin_ia32_lfence();
    ticks = __builtin_ia32_rdtsc();
    __builtin_ia32_lfence();
#elif defined(__aarch64__)
    __asm__ volatile("isb; mrs %0, cntvct_el0; isb" : "=r"(ticks) : : "memory");
#endif
    return ticks;
}

static int64_t read_clock_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* The outer span warms the caches, which keeps the two counter readings close together. */
static void probe(FILE *notes)
{
    RANKWEAVE_SPAN("around probe");
    uint64_t before = read_counter();
    int64_t clock_ns = read_clock_ns();
    RANKWEAVE_BEGIN("probe");
    uint64_t after = read_counter();
    RANKWEAVE_END();
    fprintf(notes, "%" PRIu64 " %" PRId64 " %" PRIu64 "\n", before, clock_ns, after);
}

/* The number of the last step travels with the messages, so that ending needs no collective. */
static int exchange_with_neighbours(int last_step)
{
    for (int direction = -1; direction <= 1; direction += 2) {
        int heard;
        MPI_Sendrecv(&last_step, 1, MPI_INT, (rank + size + direction) % size, 0, &heard, 1,
                     MPI_INT, (rank + size - direction) % size, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        last_step = heard < last_step ? heard : last_step;
    }
    return last_step;
}

static void meet_everyone(int step)
{
    int sum;

    if (step % 2)
        MPI_Barrier(MPI_COMM_WORLD);
    else
        MPI_Allreduce(&step, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

static void run_steps(FILE *notes, bool collectives, double seconds, int fillers, int pause_us)
{
    int64_t end_ns = read_clock_ns() + (int64_t)(seconds * 1e9);

    for (int step = 0, last_step = INT_MAX; step <= last_step; step++) {
        RANKWEAVE_SPAN("step");
        probe(notes);
        for (int i = 0; i < fillers; i++) {
            RANKWEAVE_SPAN("filler");
        }
        usleep((useconds_t)pause_us);
        if (rank == 0 && last_step == INT_MAX && read_clock_ns() > end_ns)
            last_step = step + size / 2;
        last_step = exchange_with_neighbours(last_step);
        if (collectives)
            meet_everyone(step);
    }
}

int main(int argc, char **argv)
{
    char path[32];

    if (argc < 4)
        return 2;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    snprintf(path, sizeof path, "probes.%d", rank);
    FILE *notes = fopen(path, "w");
    if (!notes)
        return 1;
    if (strcmp(argv[1], "silent") == 0)
        probe(notes);
    else
        run_steps(notes, strcmp(argv[1], "collectives") == 0, atof(argv[2]),
                  argc > 4 ? atoi(argv[4]) : 0, argc > 5 ? atoi(argv[5]) : 4000);
    fclose(notes);
    if (strcmp(argv[3], "abort") == 0) {
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0)
            MPI_Abort(MPI_COMM_WORLD, 3);
        pause();
    }
    return MPI_Finalize();
}
