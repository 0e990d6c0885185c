/* The GPU collectives of one trace file. All members leave one at nearly the same time, however
 * late some of them arrived, so the ends relate two files' clocks. */
#ifndef RANKWEAVE_ANALYSIS_GPU_COLLECTIVES_H
#define RANKWEAVE_ANALYSIS_GPU_COLLECTIVES_H

#include "base/compiler.h"
#include "base/map.h"
#include "trace/import/import.h"

enum {
    COLLECTIVES_KEPT = 4096, /* the earliest ones */
    PAIRS_PER_TOLERATED_CONFLICT = 50,
    STAMP_ERROR_NS = 5000, /* of a GPU's times, as a profiler converts them */
    END_SPREAD_LIMIT_NS = 1000000
};

struct collective {
    uint64_t series; /* one kernel in one process group */
    int64_t start_ns, end_ns;
};

/* A zeroed one is empty. */
struct collectives {
    ARRAY(struct collective) kept; /* once finished, by series and then by time */
    struct map totals;             /* by series */
};

/* Some members of such an operation may be done long before the others. */
bool kernel_has_root_or_peer(const char *name, const struct details *details);
/* Whether it is known that no member can finish before all have begun. */
bool kernel_is_collective(const char *name, const struct details *details);
/* A hash of the kernel's name and its process group. Its lowest bit is set if that is not named. */
uint64_t kernel_series(const char *name, const struct details *details);

static inline bool series_has_named_group(uint64_t series)
{
    return series % 2 == 0;
}

/* Takes any event. False when memory runs out. */
MUST_CHECK bool collectives_take(struct collectives *collectives, const struct import_event *event);
void collectives_finish(struct collectives *collectives);
void collectives_free(struct collectives *collectives);

#endif
