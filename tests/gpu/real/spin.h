#ifndef RANKWEAVE_TESTS_SPIN_H
#define RANKWEAVE_TESTS_SPIN_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C"
#endif
    /* Launches a kernel that runs for this long by the GPU's clock. */
    void
    launch_spin(cudaStream_t stream, unsigned long long length_ns);

#endif
