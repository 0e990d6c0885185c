/* Takes the noise out of a clock's knots, by letting each learn from its neighbours. */
#ifndef RANKWEAVE_TRACE_CLOCKS_CLOCK_SMOOTHER_H
#define RANKWEAVE_TRACE_CLOCKS_CLOCK_SMOOTHER_H

#include "base/compiler.h"
#include "trace/clocks/clock_model.h"

/* The knots are in order of time, and each moves only within its width. False when memory runs
 * out. */
MUST_CHECK bool smooth_knots(struct knot *knots, size_t count);

#endif
