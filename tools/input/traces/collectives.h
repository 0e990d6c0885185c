/* The communication kernels of one trace file. All members leave a collective at nearly the same
 * time, however late some of them arrived, so the ends relate two files' clocks. So do those of a
 * send and its receive. */
#ifndef RANKWEAVE_INPUT_TRACES_COLLECTIVES_H
#define RANKWEAVE_INPUT_TRACES_COLLECTIVES_H

#include "analysis/gpu/operations.h"
#include "base/compiler.h"
#include "base/map.h"
#include "trace/import/import.h"

enum {
    COLLECTIVES_KEPT = 4096, /* the earliest ones */
    STEPS_KEPT = 64
};

struct collective {
    uint64_t series; /* as in operations.h; without a named group, each stream has its own */
    int64_t start_ns, end_ns;
    int64_t sequence;
    uint32_t stream;
    int32_t peer; /* of a message, or UNKNOWN. Each peer and direction has a series of its own. */
    bool has_named_group, is_message, is_send;
};

struct step_start {
    int64_t number, time_ns;
};

/* A zeroed one is empty. */
struct collectives {
    ARRAY(struct collective) kept; /* once finished, by series and then by time */
    ARRAY(struct step_start) steps;
};

/* Some of a file's, which are of one series. */
struct series_run {
    const struct collective *items;
    size_t count;
};

/* Takes any event. False when memory runs out. */
MUST_CHECK bool collectives_take(struct collectives *collectives, const struct import_event *event);
void collectives_finish(struct collectives *collectives);
/* The series of its partners. `own_rank` is that of the file that it is in. */
uint64_t series_at_peer(const struct collective *kernel, int32_t own_rank);
/* Its count is 0 if there is no such series. */
struct series_run collectives_of_series(const struct collectives *collectives, uint64_t series);
void collectives_free(struct collectives *collectives);

#endif
