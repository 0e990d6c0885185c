/* The spans of training, on the calling thread. They nest in the trace even if the program ends
 * them out of order. The caller holds the GIL. A token is 0 for a span that was not begun. */
#ifndef RANKWEAVE_SOURCES_TORCH_SPANS_H
#define RANKWEAVE_SOURCES_TORCH_SPANS_H

#include <rankweave.h>

#include "sources/torch/passing_on.h"

#include <stdint.h>

enum span_manner {
    /* Within a pass, nothing with SPAN_ONLY_OUTERMOST begins. So a module that is called in a
     * forward or backward pass, or to load data, starts no pass of its own. */
    SPAN_IS_PASS = 1 << 0,
    SPAN_ONLY_OUTERMOST = 1 << 1,
    /* A step runs to the end of the last optimizer before the next span that opens one. */
    SPAN_OPENS_STEP = 1 << 2,
    SPAN_CLOSES_STEP = 1 << 3,
    /* It does not start the recording of a launcher or a helper. */
    SPAN_IS_INCIDENTAL = 1 << 4
};

uint64_t begin_span(rankweave_site *site, unsigned manner);
/* Any thread may end it. */
void end_span(uint64_t token);
/* Gives the innermost span an argument. */
void name_span(const char *name) FOR_PYTHON(name_span);

/* Records the step that has just ended, if any. */
void flush_step(void) FOR_PYTHON(flush_step);
void allow_incidental_spans(void);
/* For a forked child. */
void forget_spans(void) FOR_PYTHON(forget_spans);

#endif
