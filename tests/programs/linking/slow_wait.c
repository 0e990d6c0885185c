/* Preloaded behind rankweave, it lets the program hold a thread up just as MPI_Wait returns. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>

_Thread_local void (*after_wait)(void);

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    int result = ((__typeof__(&MPI_Wait))dlsym(RTLD_NEXT, "MPI_Wait"))(request, status);

    if (after_wait)
        after_wait();
    return result;
}
