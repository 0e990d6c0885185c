/* The GPU's half of a span by itself, for a language binding whose spans need not nest. */
#ifndef RANKWEAVE_SOURCES_CUDA_SPANS_H
#define RANKWEAVE_SOURCES_CUDA_SPANS_H

#include <rankweave_cuda.h>

#include "base/compiler.h"

struct timing;

/* The thread's innermost span must be the one at `site`. NULL if it will have no GPU time. */
struct timing *cuda_timing_begin(rankweave_site *site, struct CUstream_st *stream)
    PRIVATE_EXPORT(cuda_timing_begin);
/* Takes NULL too. */
void cuda_timing_end(struct timing *timing) PRIVATE_EXPORT(cuda_timing_end);
/* Ends it without touching its stream, which may be gone. */
void cuda_timing_abandon(struct timing *timing) PRIVATE_EXPORT(cuda_timing_abandon);

#endif
