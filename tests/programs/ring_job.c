/* ring_job STEPS [ACTION RANK]: each step is a span and a message to the next rank, tagged with the
 * step. Halfway, one rank does something awkward. The job prints a checksum and exits with 0. */
#include <rankweave.h>

#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* Takes over every descriptor that is a spool, as a program that closes all and reopens does. */
static void take_over_spool_descriptor(void)
{
    for (int fd = 3; fd < 256; fd++) {
        char link[64], target[4096] = "";
        snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
        if (readlink(link, target, sizeof target - 1) > 0 && strstr(target, ".rwspool"))
            dup2(open("own-file", O_RDWR | O_CREAT, 0600), fd);
    }
}

static void act(const char *action)
{
    if (strcmp(action, "kill") == 0)
        raise(SIGKILL);
    else if (strcmp(action, "segfault") == 0)
        raise(SIGSEGV);
    else if (strcmp(action, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 3);
    else if (strcmp(action, "exit") == 0)
        exit(4);
    else if (strcmp(action, "sleep-and-kill") == 0)
        sleep(3), raise(SIGKILL);
    else if (strcmp(action, "take-descriptor") == 0)
        take_over_spool_descriptor();
    else if (strcmp(action, "limit-files") == 0)
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, 4096});
    else if (system(action) != 0) /* NOLINT(cert-env33-c) */
        exit(9);
}

int main(int argc, char **argv)
{
    RANKWEAVE_SPAN("main");
    int rank, size;
    long steps = strtol(argv[1], NULL, 10), sum = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (long step = 0; step < steps; step++) {
        RANKWEAVE_SPAN("step");
        long sent = step + rank, received;
        int tag = (int)(step % 30000);
        if (step == steps / 2 && argc > 3) {
            MPI_Barrier(MPI_COMM_WORLD);
            if (rank == strtol(argv[3], NULL, 10))
                act(argv[2]);
        }
        MPI_Sendrecv(&sent, 1, MPI_LONG, (rank + 1) % size, tag, &received, 1, MPI_LONG,
                     (rank + size - 1) % size, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        sum += received;
    }
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    if (rank == 0)
        printf("sum %ld\n", sum);
    return 0;
}
