#ifndef RANKWEAVE_GPU_CUDA_PROPERTIES_H
#define RANKWEAVE_GPU_CUDA_PROPERTIES_H

#include "gpu/cuda/driver.h"

/* Puts what the device is into the process's metadata. */
void properties_record(CUdevice device);

#endif
