/* A sample has only the C stack, and Python's frames lie elsewhere. So we are woken for each sample
 * of a Python thread, and read its frames. A glimpse is kept for the harvest only if it shows the
 * frames that the thread had at the sample. */
#ifndef RANKWEAVE_SOURCES_SAMPLE_GLIMPSES_H
#define RANKWEAVE_SOURCES_SAMPLE_GLIMPSES_H

#include "base/array.h"
#include "cpython/frames.h"
#include "record/mixed_stack.h"
#include "sources/sample/plan.h"

struct placed_frame {
    struct cpython_frame frame;
    uint64_t location;
};

struct glimpse {
    uint64_t position;   /* of its sample in the stream */
    uint64_t code_start; /* of the innermost frame */
    size_t first, count; /* in `frames` */
};

/* One thread's. A zeroed one is empty. */
struct glimpses {
    ARRAY(struct glimpse) kept;
    ARRAY(struct anchored_frame) frames;
    size_t taken;
    uint64_t seen_up_to; /* in the stream */
    uint64_t state;      /* where the interpreter had the thread's */
    unsigned samples_outside_python;
    /* The latest reading, outermost first, whether it was kept or not. */
    ARRAY(struct placed_frame) latest;
};

/* Reads the thread's frames if its stream has a new sample. */
void glimpses_catch(struct glimpses *glimpses, const struct plan *plan, const struct stream *stream,
                    pid_t thread);
/* The one for the sample at this position, or NULL. Positions must come in order. */
const struct glimpse *glimpses_take(struct glimpses *glimpses, uint64_t position);
/* Leaves it empty. */
void glimpses_free(struct glimpses *glimpses);

#endif
