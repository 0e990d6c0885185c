/* Counts the spans that get no time on the GPU, and says once for each cause why. */
#ifndef RANKWEAVE_SOURCES_CUDA_LOSSES_H
#define RANKWEAVE_SOURCES_CUDA_LOSSES_H

#include "sources/cuda/driver.h"

#include <stdint.h>

/* Causes are CUDA's own results, and these stand for ours. */
#define LOST_TO_CAPTURE CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED
#define LOST_TO_RESET CUDA_ERROR_CONTEXT_IS_DESTROYED
#define LOST_TO_FORK CUDA_ERROR_NOT_PERMITTED
#define LOST_TO_EXIT CUDA_ERROR_DEINITIALIZED
#define LOST_TO_LIMIT CUDA_ERROR_OUT_OF_MEMORY
#define LOST_UNFINISHED CUDA_ERROR_NOT_READY

const char *loss_text(CUresult cause);
void losses_add(CUresult cause, uint64_t count);

#endif
