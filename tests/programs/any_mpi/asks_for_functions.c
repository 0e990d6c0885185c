/* Prints which newer functions its MPI has: by a weak reference, and by dlsym(). It also serves as
 * a module for linking/loader.c. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int MPI_Init(int *argc, char ***argv), MPI_Finalize(void);
__attribute__((weak)) int MPI_Barrier(), MPI_Send_c(), MPI_Isendrecv(), MPIX_Bcast_init();

#define SHOW(name) printf(#name " %d %d\n", name != NULL, dlsym(RTLD_DEFAULT, #name) != NULL)

static void show(void)
{
    SHOW(MPI_Barrier);
    SHOW(MPI_Send_c);
    SHOW(MPI_Isendrecv);
    SHOW(MPIX_Bcast_init);
}

int greet(void)
{
    show();
    MPI_Init(NULL, NULL);
    show();
    return MPI_Finalize();
}

int main(void)
{
    return greet();
}
