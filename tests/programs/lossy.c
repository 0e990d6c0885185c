/* lossy KIND: two ranks meet in each of 20 steps, and rank 1 is slow in the second half.
 *
 *     whole      records little
 *     all, one   all ranks, or only rank 1, record more in step 5 than their files may hold
 *     thread     so does a second thread of rank 0
 *     names      rank 0 has a span whose site is never defined, as those past the limit are */
#include "expect.h"

#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static void *flood(void *unused)
{
    RANKWEAVE_SPAN("flood");
    struct rlimit usual;

    REQUIRE(!getrlimit(RLIMIT_FSIZE, &usual) &&
            !setrlimit(RLIMIT_FSIZE, &(struct rlimit){384 << 10, usual.rlim_max}));
    for (int i = 0; i < 100000; i++) {
        RANKWEAVE_SPAN("drop");
    }
    REQUIRE(!setrlimit(RLIMIT_FSIZE, &usual));
    return unused;
}

static void lose_something(const char *kind, int step)
{
    static rankweave_site undefined = {.name = "lost", .id = 5000};
    pthread_t thread;

    if (step == 5 && (!strcmp(kind, "all") || (!strcmp(kind, "one") && rank == 1)))
        flood(NULL);
    if (rank)
        return;
    if (step == 5 && !strcmp(kind, "thread"))
        REQUIRE(!pthread_create(&thread, NULL, flood, NULL) && !pthread_join(thread, NULL));
    if (!strcmp(kind, "names")) {
        rankweave_begin(&undefined);
        rankweave_end();
    }
}

int main(int argc, char **argv)
{
    int level, value = 0;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 20; step++) {
        RANKWEAVE_SPAN("step");
        lose_something(argv[1], step);
        usleep(step >= 10 && rank == 1 ? 30000 : 1000);
        MPI_Sendrecv_replace(&value, 1, MPI_INT, !rank, 0, !rank, 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    return 0;
}
