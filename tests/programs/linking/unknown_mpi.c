/* An MPI that is neither Open MPI nor MPICH, and aborts if it is given a handle. With -DPROGRAM, a
 * program on it. */
#include <stdlib.h>
#include <string.h>

int MPI_Init(int *argc, char ***argv);

#ifdef PROGRAM
int main(int argc, char **argv)
{
    return MPI_Init(&argc, &argv);
}
#else
int PMPI_Init(int *argc, char ***argv)
{
    return !argc || !argv;
}

int MPI_Init(int *argc, char ***argv)
{
    return !argc || !argv;
}

int PMPI_Get_library_version(char *text, int *length)
{
    *length = (int)(stpcpy(text, "Some other MPI") - text);
    return 0;
}

int PMPI_Comm_rank(void)
{
    abort();
}
#endif
