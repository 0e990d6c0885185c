/* Built under several NAMEs, this gives libraries whose calls lie at the same address. */
#include <mpi.h>

static volatile int calls;

static __attribute__((noinline, noclone)) void NAME(void)
{
    MPI_Barrier(MPI_COMM_SELF); /* plugin */
    calls++;
}

void work(void);
void work(void)
{
    NAME();
}
