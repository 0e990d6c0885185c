/* witnessed STEPS [PHASE MICROSECONDS]: two ranks of two threads each record numbered spans, and
 * keep count of those that have returned in the mapped file witness-RANK. That long into the phase,
 * "steps" or "finalize", rank 0 kills both; with "paced", each step takes that long. A span's name
 * tells its number modulo 7; the main threads also exchange messages, whose size tells theirs. */
#include <rankweave.h>

#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    SIZES = 97
};

struct witness {
    int64_t spans[2];
    int64_t is_finalizing;
};

static rankweave_site sites[] = {{.name = "0"}, {.name = "1"}, {.name = "2"}, {.name = "3"},
                                 {.name = "4"}, {.name = "5"}, {.name = "6"}};
static volatile struct witness *witness;
static long steps, delay_us, pause_us;
static int pids[2];

static void record(int thread, long number)
{
    rankweave_begin(&sites[number % 7]);
    rankweave_end();
    witness->spans[thread] = number + 1;
    if (pause_us && (!thread || number % 8 == 0))
        usleep((useconds_t)pause_us);
}

static void *record_alongside(void *unused)
{
    for (long number = 0; number < 8 * steps; number++)
        record(1, number);
    return unused;
}

static void kill_both(int signal_number)
{
    (void)signal_number;
    kill(pids[1], SIGKILL);
    kill(pids[0], SIGKILL);
}

static void kill_later_if(int condition)
{
    struct itimerspec delay = {.it_value = {delay_us / 1000000, delay_us % 1000000 * 1000 + 1}};
    timer_t timer;

    if (!condition)
        return;
    signal(SIGALRM, kill_both);
    timer_create(CLOCK_MONOTONIC, NULL, &timer);
    timer_settime(timer, 0, &delay, NULL);
}

/* The second receive completes first, and a wildcard stays open over many steps. */
static void exchange(int peer, long step, MPI_Request *persistent)
{
    static char out[SIZES], in[3][SIZES];
    static MPI_Request lingering;
    MPI_Request requests[2];

    if (step % 1000 == 0)
        MPI_Irecv(in[2], SIZES, MPI_CHAR, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &lingering);
    MPI_Irecv(in[0], SIZES, MPI_CHAR, peer, 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(in[1], SIZES, MPI_CHAR, peer, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Start(persistent);
    for (long i = step % 1000 ? 1 : 0; i < 3; i++)
        MPI_Send(out, (int)((3 * step + i) % SIZES), MPI_CHAR, peer, 1, MPI_COMM_WORLD);
    MPI_Send(out, (int)(step % SIZES), MPI_CHAR, peer, 2, MPI_COMM_WORLD);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Wait(persistent, MPI_STATUS_IGNORE);
    if (step % 1000 == 999 || step == steps - 1)
        MPI_Wait(&lingering, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    RANKWEAVE_SPAN("main");
    const char *phase = argc > 3 ? argv[2] : "";
    char path[32], buffer[SIZES];
    int rank, level, pid = getpid();
    MPI_Request persistent;
    pthread_t thread;

    steps = strtol(argv[1], NULL, 10);
    delay_us = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
    pause_us = strcmp(phase, "paced") == 0 ? delay_us : 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(path, sizeof path, "witness-%d", rank);
    int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (ftruncate(fd, sizeof *witness) != 0)
        return 1;
    witness = mmap(NULL, sizeof *witness, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    MPI_Recv_init(buffer, SIZES, MPI_CHAR, !rank, 2, MPI_COMM_WORLD, &persistent);
    MPI_Allgather(&pid, 1, MPI_INT, pids, 1, MPI_INT, MPI_COMM_WORLD);

    kill_later_if(rank == 0 && strcmp(phase, "steps") == 0);
    pthread_create(&thread, NULL, record_alongside, NULL);
    for (long step = 0; step < steps; step++) {
        record(0, step);
        exchange(!rank, step, &persistent);
    }
    pthread_join(thread, NULL);
    MPI_Request_free(&persistent);
    MPI_Barrier(MPI_COMM_WORLD);
    kill_later_if(rank == 0 && strcmp(phase, "finalize") == 0);
    witness->is_finalizing = 1;
    MPI_Finalize();
    witness->is_finalizing = 0;
    return 0;
}
