/* Three libraries, by -DPART=1 to 3, each of which needs the one before. The first looks a symbol
 * up in its constructor, and the second, which calls MPI, must not start before that has ended. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#if PART == 1
__attribute__((constructor)) static void start(void)
{
    puts(dlsym(dlopen("libc.so.6", RTLD_LAZY), "puts") ? "first" : "failed");
}
#elif PART == 2
__attribute__((constructor)) static void start(void)
{
    puts("second");
}

int barrier(void)
{
    return MPI_Barrier(MPI_COMM_WORLD);
}
#endif
