#include "spin.h"

static __device__ unsigned long long now_ns()
{
    unsigned long long ns;

    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

static __global__ void spin(unsigned long long length_ns)
{
    for (unsigned long long start_ns = now_ns(); now_ns() - start_ns < length_ns;) {
    }
}

void launch_spin(cudaStream_t stream, unsigned long long length_ns)
{
    spin<<<1, 1, 0, stream>>>(length_ns);
}
