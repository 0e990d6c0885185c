/* Relates clocks by the sync markers and clock snapshots that programs have recorded. */
#ifndef RANKWEAVE_TRACE_CLOCKS_SYNC_POINTS_H
#define RANKWEAVE_TRACE_CLOCKS_SYNC_POINTS_H

#include "base/compiler.h"
#include "trace/model/model.h"

/* The points of one process, with their times in nanoseconds. Several may read one clock. */
struct sync_source {
    size_t clock;
    const struct sync_point *points;
    size_t point_count;
};

struct synced_clock {
    bool is_reference; /* set by the caller; all such clocks are taken to agree */
    /* The result, in order of time. Empty if no chain of points leads to a reference. */
    ARRAY(struct marker) markers;
};

/* False when memory runs out. The caller frees the markers. */
MUST_CHECK bool sync_points_relate(const struct sync_source *sources, size_t source_count,
                                   struct synced_clock *clocks, size_t clock_count);

#endif
