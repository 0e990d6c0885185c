/* Maps a GPU's timer to the host's clock. The host hears of each GPU time a little after it was
 * taken, so the least difference of a short window is the offset then, but for that least delay. */
#ifndef RANKWEAVE_TRACE_SOURCES_NCCL_GPU_CLOCK_H
#define RANKWEAVE_TRACE_SOURCES_NCCL_GPU_CLOCK_H

#include "base/array.h"
#include "base/compiler.h"

#include <stdint.h>

struct gpu_knot {
    int64_t gpu_ns;
    int64_t offset_ns; /* the host's time minus that */
};

/* A zeroed one is empty. */
struct gpu_clock {
    ARRAY(struct gpu_knot) knots;
    int64_t window_end_ns; /* on the host */
    unsigned halvings;     /* of the knots, each of which doubles the window */
};

/* NCCL reports 0 where the GPU wrote nothing. */
static inline bool is_gpu_time(uint64_t gpu_ns)
{
    return gpu_ns && gpu_ns < UINT64_C(1) << 62;
}

/* In order of the host's time. False when memory runs out. */
MUST_CHECK bool gpu_clock_observe(struct gpu_clock *clock, int64_t gpu_ns, int64_t host_ns);
/* Comes between the last observation and the first question. */
MUST_CHECK bool gpu_clock_fit(struct gpu_clock *clock);
int64_t gpu_clock_host_ns(const struct gpu_clock *clock, int64_t gpu_ns);
void gpu_clock_free(struct gpu_clock *clock);

#endif
