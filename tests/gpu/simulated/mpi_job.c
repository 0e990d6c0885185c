/* Reaches MPI_Finalize with work still on its simulated stream, in real time. */
#include <rankweave_cuda.h>

#include "simulated_cuda.h"

#include <mpi.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    simulated_set_device(0);
    for (int i = 0; i < 3; i++) {
        RANKWEAVE_CUDA_SPAN("step", NULL);
        {
            RANKWEAVE_CUDA_SPAN("kernel", NULL);
            simulated_launch(NULL, 20000000);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
