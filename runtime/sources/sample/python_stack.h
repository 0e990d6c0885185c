/* Puts Python's frames into a sample's stack. With a glimpse, that is all of them. Without one, the
 * sample itself shows what each call of the evaluation loop was running, since the loop keeps its
 * place in the bytecode in a register. The loop's frame then stays, for the unknown callers. */
#ifndef RANKWEAVE_SOURCES_SAMPLE_PYTHON_STACK_H
#define RANKWEAVE_SOURCES_SAMPLE_PYTHON_STACK_H

#include "sources/sample/glimpses.h"
#include "sources/sample/unwind.h"

/* Innermost first. */
struct unwound_sample {
    uint64_t position, time_ns;
    const uint64_t *locations;
    const struct frame_state *states;
    size_t count;
    bool is_whole;
};

bool python_stack_shows_python(const struct plan *plan, const struct unwound_sample *sample);

/* Fills in at most `room` locations, and returns how many, or 0 to leave the sample as it is.
 * Updates `is_whole`. */
size_t python_stack_make(const struct plan *plan, struct glimpses *glimpses,
                         struct unwound_sample *sample, uint64_t *stack, size_t room);

#endif
