/* Finds out which kernels of a series in one file belong to which in another, whose clock may be
 * off by any amount and whose profiler may have started at another step. */
#ifndef RANKWEAVE_INPUT_TRACES_SERIES_PAIRING_H
#define RANKWEAVE_INPUT_TRACES_SERIES_PAIRING_H

#include "input/traces/collectives.h"

enum {
    LEAST_PAIRS = 3,
    /* The wall clocks of a cluster's hosts mostly agree this well. */
    USUAL_SKEW_NS = 10000000
};

struct series_pairing {
    struct series_run known, own;
    /* What the own file's times must gain to become the known one's: by the wall clocks, and by the
     * start of a step that both have. */
    int64_t wall_offset_ns, step_offset_ns;
    int64_t own_step_ns;
    bool has_step;
};

/* Own kernel i then belongs to known kernel i + shift. False if there is no telling. */
bool pairing_find_shift(const struct series_pairing *pairing, ptrdiff_t *shift);
/* For sends and receives, of which only some are each other's. Finds the offset at which many ends
 * meet, and the width within which they do. False if there is none. */
bool pairing_find_peak(const struct series_pairing *pairing, int64_t *offset_ns, int64_t *width_ns);
/* The kernel whose end is nearest. */
const struct collective *series_nearest(struct series_run run, int64_t end_ns);

#endif
