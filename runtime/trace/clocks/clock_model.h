/* Maps a local clock onto the reference clock: a line through each pair of neighbouring knots. */
#ifndef RANKWEAVE_TRACE_CLOCKS_CLOCK_MODEL_H
#define RANKWEAVE_TRACE_CLOCKS_CLOCK_MODEL_H

#include "base/compiler.h"
#include "trace/model/model.h"

/* The missing side of a marker that bounds the offset only from below or from above. */
#define NO_BOUND_NS (INT64_C(1) << 61)

struct knot {
    int64_t local_ns;
    int64_t offset_ns;
    int64_t width_ns; /* of the interval that it stands for */
    double slope;     /* from here on */
};

/* A zeroed model is that of the reference clock itself. */
struct clock_model {
    ARRAY(struct knot) knots;
    double drift;     /* over the whole run; it also continues the line past both ends */
    int64_t error_ns; /* UNKNOWN if nothing was measured */
    size_t segment;   /* where the last lookup ended */
};

struct clock_evidence {
    const struct marker *measured; /* by our own sync messages */
    size_t measured_count;
    const struct marker *inferred; /* from the program's messages */
    size_t inferred_count;
    int64_t guessed_offset_ns; /* used when there is no marker */
    int64_t first_event_ns, last_event_ns;
};

/* False when memory runs out. */
MUST_CHECK bool clock_model_fit(struct clock_model *model, const struct clock_evidence *evidence);

/* Reference time minus local time. Quickest when asked in order. */
int64_t clock_model_offset(struct clock_model *model, int64_t local_ns);

void clock_model_free(struct clock_model *model);

#endif
