/* A span, an allocation and an MPI call, each reached in two ways, and once more in a child. */
#include <mpi.h>
#include <rankweave.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, noclone))

static char blocks[8];
static volatile int calls;

static KEPT void leaf(int uses_mpi)
{
    RANKWEAVE_SPAN("leaf");                          /* span */
    rankweave_allocated("pool", &blocks[calls], 10); /* allocation */
    if (uses_mpi)
        MPI_Barrier(MPI_COMM_WORLD); /* call */
    calls++;
}

static inline __attribute__((always_inline)) void inlined(void)
{
    leaf(1); /* inlined */
}

static KEPT void branch(void)
{
    inlined(); /* branch */
    calls++;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    leaf(1);  /* direct */
    branch(); /* indirect */
    if (fork() == 0) {
        leaf(0); /* child */
        _exit(0);
    }
    wait(NULL);
    MPI_Finalize();
    return 0;
}
