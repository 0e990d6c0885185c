/* Makes one stack of a thread's native frames and its Python frames. All come innermost first. */
#ifndef RANKWEAVE_RECORD_MIXED_STACK_H
#define RANKWEAVE_RECORD_MIXED_STACK_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct native_stack {
    const uint64_t *locations;
    const uint64_t *bottoms; /* each frame's lowest address on the stack */
    size_t count;
    uint32_t interpreter_image;
};

struct anchored_frame {
    uint64_t location; /* unknown for a frame that is left out */
    uint64_t anchor;   /* cpython/frames.h explains it */
};

/* Puts the Python frames where their anchors lie, in place of the interpreter's own, and returns
 * the depth. 0 if the two stacks do not fit together. */
size_t mixed_stack_make(const struct native_stack *native, const struct anchored_frame *frames,
                        size_t count, uint64_t *mixed, size_t room)
    PRIVATE_EXPORT(mixed_stack_make);

#endif
