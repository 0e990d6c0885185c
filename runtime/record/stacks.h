/* The process's call stacks: a tree of locations, in which a stack is named by its innermost node.
 * Ids outlast a session, and are defined anew in each spool and each child. */
#ifndef RANKWEAVE_RECORD_STACKS_H
#define RANKWEAVE_RECORD_STACKS_H

#include "base/compiler.h"
#include "base/settings.h"
#include "spool/format/spool_format.h"

/* Returns the id of a stack of any thread of this process, or 0 for none. The addresses come
 * innermost first, and each lies within its instruction: give a return address less 1. They are
 * overwritten. Only the first STACK_DEPTH_LIMIT count.
 *
 * STACK_NODE_LIMIT nodes take 11 MB. After that a new stack keeps the outer frames that are known,
 * and one LOCATION_UNKNOWN stands for the rest.
 *
 * images.h says where this may be called. It takes no lock of ours if the stack is known. */
uint32_t stacks_intern(uint64_t *addresses, size_t count) PRIVATE_EXPORT(stacks_intern);

/* The same for locations. */
uint32_t stacks_intern_locations(const uint64_t *locations, size_t count)
    PRIVATE_EXPORT(stacks_intern_locations);

/* Fills in the calling thread's locations, with those of Python and without our own, and returns
 * how many. */
size_t stacks_capture(uint64_t locations[STACK_DEPTH_LIMIT]) PRIVATE_EXPORT(stacks_capture);

/* The id of the calling thread's stack if the settings ask for stacks of this kind, or else 0. */
uint32_t stacks_here(enum stack_kinds kind);

/* Call this with the session lock held. */
void stacks_define_all(void);

#endif
