/* Relates the clocks of two files by the collectives that they share. */
#ifndef RANKWEAVE_INPUT_TRACES_COLLECTIVE_FIT_H
#define RANKWEAVE_INPUT_TRACES_COLLECTIVE_FIT_H

#include "base/compiler.h"
#include "input/traces/trace_file.h"

struct collective_fit {
    size_t pairs;
    const char *why_declined; /* NULL if the rest holds */
    struct knot line;         /* for the clock of `file` */
    int64_t error_ns;         /* nine in ten ends agree within this */
    int64_t doubt_ns;         /* of several fits, the one with the least is taken */
};

bool share_collectives(const struct trace_file *a, const struct trace_file *b);
/* `known` is already aligned, and `file` is not. False when memory runs out. */
MUST_CHECK bool fit_collectives(struct trace_file *known, struct trace_file *file,
                                struct collective_fit *fit);

#endif
