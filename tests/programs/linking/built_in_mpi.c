/* Stands for a program that has its MPI linked in statically. */
#include <stdio.h>

int PMPI_Init(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    return puts("own MPI") < 0;
}

int MPI_Init(int *argc, char ***argv) __attribute__((weak, alias("PMPI_Init")));

int main(void)
{
    return MPI_Init(NULL, NULL) + 7;
}
