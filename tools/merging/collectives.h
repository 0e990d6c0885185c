/* The GPU collectives of one trace file. All members leave one at nearly the same time, however
 * late some of them arrived, so the ends relate two files' clocks. */
#ifndef RANKWEAVE_MERGING_COLLECTIVES_H
#define RANKWEAVE_MERGING_COLLECTIVES_H

#include "base/map.h"
#include "trace/import/import.h"

enum {
    COLLECTIVES_KEPT = 4096 /* the earliest ones */
};

struct collective {
    uint64_t series; /* one kernel in one process group; odd if that is not named */
    int64_t start_ns, end_ns;
};

/* A zeroed one is empty. */
struct collectives {
    ARRAY(struct collective) kept; /* once finished, by series and then by time */
    struct map totals;             /* by series */
};

/* Takes any event. False when memory runs out. */
bool collectives_take(struct collectives *collectives, const struct import_event *event);
void collectives_finish(struct collectives *collectives);
void collectives_free(struct collectives *collectives);

#endif
