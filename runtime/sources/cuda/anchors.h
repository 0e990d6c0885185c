/* Places a context's events on the host's clock. CUDA only tells the time between two events, as a
 * float and by a clock that drifts. An anchor is an event whose host time we have measured, and
 * others are placed from the nearest one. The context must be current. */
#ifndef RANKWEAVE_SOURCES_CUDA_ANCHORS_H
#define RANKWEAVE_SOURCES_CUDA_ANCHORS_H

#include "sources/cuda/driver.h"

#include <stdint.h>

struct anchor {
    CUevent event;
    uint64_t ticks;
    uint64_t width_ticks; /* of the interval in which the true time lies */
};

/* A zeroed one is ready. */
struct anchors {
    CUstream stream;
    struct anchor previous, newest, best, attempt;
    uint64_t count, first_ticks, due_ticks;
    double ticks_per_ns; /* of the host */
    double gap_ns;       /* between the two, on the GPU */
    /* How far each clock has advanced, with the past fading, which gives their ratio. */
    double recent_ticks, recent_ns;
};

/* Takes a new one if that is due, or `is_urgent`, and tells whether it did. It never waits for the
 * program's work, and gives up within a millisecond. Events that are complete must be placed before
 * the next one. */
bool anchors_renew(struct anchors *anchors, bool is_urgent);

/* For a complete event, once there is an anchor. `recorded_ticks` is when it was put on its stream.
 */
CUresult anchors_place(const struct anchors *anchors, CUevent event, uint64_t recorded_ticks,
                       uint64_t *ticks);

/* The time that is `gpu_ns` after `ticks`. */
uint64_t anchors_advance(const struct anchors *anchors, uint64_t ticks, double gpu_ns);

#endif
