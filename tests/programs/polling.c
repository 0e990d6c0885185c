/* Runs of failed polls, each in a span of its own, on one rank. */
#include "expect.h"

#include <dlfcn.h>
#include <time.h>

static MPI_Request request;
static int flag, chosen, count;

static void test(int times)
{
    for (int i = 0; i < times; i++)
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
}

static void long_run(void)
{
    long (*clock_reads)(void) = (long (*)(void))dlsym(RTLD_DEFAULT, "clock_reads");
    long before = clock_reads();
    RANKWEAVE_SPAN("long");

    test(200000);
    printf("%ld\n", clock_reads() - before);
}

static void mixed_run(void)
{
    MPI_Message message;
    RANKWEAVE_SPAN("mixed");

    for (int i = 0; i < 1000; i++) {
        test(3);
        MPI_Testall(1, &request, &flag, MPI_STATUSES_IGNORE);
        MPI_Testany(1, &request, &chosen, &flag, MPI_STATUS_IGNORE);
        MPI_Testsome(1, &request, &count, &chosen, MPI_STATUSES_IGNORE);
        MPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
        MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
        if (i % 2)
            MPI_Improbe(0, 1, MPI_COMM_WORLD, &flag, &message, MPI_STATUS_IGNORE);
    }
}

static void peeking_run(void)
{
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
    RANKWEAVE_SPAN("peeking");

    for (int i = 0; i < 1000; i++) {
        MPI_Request_get_status_all(1, &request, &flag, MPI_STATUSES_IGNORE);
        MPI_Request_get_status_any(1, &request, &chosen, &flag, MPI_STATUS_IGNORE);
        MPI_Request_get_status_some(1, &request, &count, &chosen, MPI_STATUSES_IGNORE);
    }
#endif
}

/* Long enough to fill the ring several times, so that some runs meet its end. */
static void interrupted_runs(void)
{
    RANKWEAVE_SPAN("interrupted");

    for (int i = 0; i < 8000; i++) {
        test(1 + i % 5);
        MPI_Iprobe(0, 1, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
        test(1);
        MPI_Comm_size(MPI_COMM_WORLD, &size);
    }
}

/* Several short runs, since an interruption within a timed poll can spoil one. */
static void computing_runs(void)
{
    for (int run = 0; run < 9; run++) {
        RANKWEAVE_SPAN("computing");
        for (int i = 0; i < 100; i++) {
            test(1);
            for (volatile int work = 0; work < 200000; work++)
                continue;
        }
    }
}

static void paused_run(void)
{
    RANKWEAVE_SPAN("paused");

    test(100);
    MPI_Pcontrol(0);
    test(5000);
    MPI_Pcontrol(1);
    test(20);
}

int main(void)
{
    int sent = 1, received;

    MPI_Init(NULL, NULL);
    MPI_Irecv(&received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    long_run();
    mixed_run();
    peeking_run();
    interrupted_runs();
    computing_runs();
    paused_run();
    RANKWEAVE_BEGIN("success");
    MPI_Send(&sent, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    for (flag = 0; !flag;)
        test(1);
    RANKWEAVE_END();
    return MPI_Finalize();
}
