/* solver [hang | slow | LIBRARY...]: calls MPI from lines that tests find by their comments. */
#include <dlfcn.h>
#include <mpi.h>
#include <string.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, noclone))

static int rank, value;

static inline __attribute__((always_inline)) void reduce(void)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* inlined */
}

static KEPT void solve(int extra_us)
{
    MPI_Barrier(MPI_COMM_WORLD); /* first */
    usleep((useconds_t)extra_us);
    MPI_Barrier(MPI_COMM_WORLD); /* second */
    reduce();                    /* inlining */
    value = 0;
}

static KEPT void poll_in_vain(void)
{
    int found;

    for (int i = 0; i < 1000; i++)
        MPI_Iprobe(MPI_ANY_SOURCE, 99, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE); /* poll */
}

/* One return address serves two functions. */
static KEPT void ask(int (*function)(MPI_Comm, int *))
{
    function(MPI_COMM_WORLD, &rank); /* pointer */
    value = 0;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";

    MPI_Init(&argc, &argv); /* init */
    ask(MPI_Comm_size);
    ask(MPI_Comm_rank);
    for (int step = 0; step < 5; step++)
        solve(rank == 1 && strcmp(mode, "slow") == 0 ? 100000 : 0); /* step */
    poll_in_vain();
    if (strcmp(mode, "hang") == 0)
        MPI_Recv(&value, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* stuck */
    for (int i = 1; i < argc && strchr(argv[i], '/'); i++) {
        void *library = dlopen(argv[i], RTLD_NOW);

        ((void (*)(void))dlsym(library, "work"))();
        dlclose(library);
    }
    MPI_Finalize(); /* finalize */
    return 0;
}
