/* The ways in which a phase communicates. Each has call sites of its own. */
#ifndef RANKWEAVE_BENCH_PATTERNS_H
#define RANKWEAVE_BENCH_PATTERNS_H

#include "job.h"

struct pattern {
    const char *name;
    void (*play)(const struct replica *replica, const struct phase *phase);
};

/* Each list ends in a pattern without a name. */
extern const struct pattern collective_patterns[], neighbour_patterns[], polling_patterns[],
    window_patterns[], file_patterns[], task_patterns[];

#endif
