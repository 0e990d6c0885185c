/* The time that is not judged: what lies outside the period that was asked for, and where any rank
 * had paused recording. Cropped times skip it, and are the trace's own until the first of it. */
#ifndef RANKWEAVE_ANALYSIS_TIMELINES_LEFT_OUT_H
#define RANKWEAVE_ANALYSIS_TIMELINES_LEFT_OUT_H

#include "base/array.h"

#include <stdint.h>

struct period {
    int64_t from_ns, to_ns;
};

#define WHOLE_TRACE ((struct period){INT64_MIN, INT64_MAX})

struct left_out_period {
    int64_t from_ns, to_ns;
    int64_t cropped_ns; /* the time that all of it becomes */
};

/* A zeroed one leaves nothing out. */
struct left_out {
    ARRAY(struct left_out_period) periods;
    int64_t paused_ns; /* the part that lies within the period that was asked for */
};

/* False when memory runs out. */
MUST_CHECK bool left_out_add(struct left_out *left_out, struct period period);
/* Joins the periods that overlap, and limits them to the run. The rest need that. */
void left_out_close(struct left_out *left_out, struct period run);

int64_t left_out_crop(const struct left_out *left_out, int64_t time_ns);
/* The period of the trace that begins and ends at these cropped times. */
struct period left_out_restore(const struct left_out *left_out, struct period cropped);

#endif
