/* Spans with awkward names, in awkward places. */
#include <rankweave.h>

#include <mpi.h>
#include <pthread.h>
#include <string.h>

static void *work(void *unused)
{
    pthread_setname_np(pthread_self(), "io \"thread\"");
    RANKWEAVE_SPAN("on a thread");
    return unused;
}

static int return_early(void)
{
    RANKWEAVE_SPAN("first"); /* marked line */
    RANKWEAVE_SPAN("second");
    return 0;
}

int main(int argc, char **argv)
{
    static char huge[100000];
    static rankweave_site made[] = {{.name = huge}, {0}};
    pthread_t thread;

    RANKWEAVE_BEGIN("around init");
    MPI_Init(&argc, &argv);
    RANKWEAVE_END();
    RANKWEAVE_END();
    return_early();
    {
        RANKWEAVE_SPAN("\"quoted\" \\ \n\x1b[31m </script> größe \xff");
    }
    memset(huge, '\1', sizeof huge - 1);
    for (int i = 0; i < 2; i++) {
        rankweave_begin(&made[i]);
        rankweave_end();
    }
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    RANKWEAVE_SPAN("around finalize");
    return MPI_Finalize();
}
