/* Walks a copy of a stack. It reads no other memory, so wrong rules can do no harm. */
#ifndef RANKWEAVE_SOURCES_SAMPLE_UNWIND_H
#define RANKWEAVE_SOURCES_SAMPLE_UNWIND_H

#include "sources/sample/registers.h"

#include <stdbool.h>
#include <stddef.h>

/* Where a thread's last walk found its return addresses. The next one mostly needs the same places,
 * and fetching them all at once is far quicker than missing the cache in each frame. */
struct trail {
    size_t count;
    uint64_t places[64];
    uint64_t reach; /* how many bytes of the stack it used, or would have needed to go on */
};

struct snapshot {
    uint64_t registers[REGISTER_COUNT];
    const unsigned char *stack; /* from the stack pointer upwards */
    size_t stack_size;
};

struct frame_state {
    uint64_t stack_pointer;
    uint64_t preserved[PRESERVED_COUNT];
};

/* Fills in from 1 to `room` addresses, innermost first, each within its instruction, and returns
 * how many. `*is_whole` if they reach the thread's first function. */
size_t unwind(const struct snapshot *snapshot, struct trail *trail, uint64_t *addresses,
              size_t room, bool *is_whole);
/* The same, and each frame's registers too unless `states` is NULL. */
size_t unwind_with_states(const struct snapshot *snapshot, struct trail *trail, uint64_t *addresses,
                          struct frame_state *states, size_t room, bool *is_whole);

#endif
