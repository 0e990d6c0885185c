/* Opens CUDA spans beside the real libcudart, which finds no GPU. Prints what the runtime says. */
#include <rankweave_cuda.h>

#include <cuda_runtime_api.h>
#include <stdio.h>

int main(void)
{
    int count = 0;

    RANKWEAVE_CUDA_SPAN("before", cudaStreamPerThread);
    printf("%d ", cudaGetDeviceCount(&count));
    for (int i = 0; i < 3; i++) {
        RANKWEAVE_CUDA_SPAN("inner", 0);
    }
    printf("%d\n", cudaPeekAtLastError());
    return 0;
}
