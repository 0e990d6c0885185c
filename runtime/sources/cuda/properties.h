#ifndef RANKWEAVE_SOURCES_CUDA_PROPERTIES_H
#define RANKWEAVE_SOURCES_CUDA_PROPERTIES_H

#include "sources/cuda/driver.h"

/* Puts what the device is into the process's metadata. */
void properties_record(CUdevice device);

#endif
