/* Another PMPI tool, whose frame has another size each time. */
#include <alloca.h>
#include <mpi.h>
#include <string.h>

int MPI_Barrier(MPI_Comm comm)
{
    static size_t calls;
    size_t size = 16 + calls++ % 3 * 512;
    volatile char *room = memset(alloca(size), 0, size);

    return PMPI_Barrier(comm) + room[0];
}
