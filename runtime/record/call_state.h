/* Whether a thread is in an MPI call, or at work for us. What it does then is not the program's
 * doing. The MPI wrappers and those of I/O share this, so it lies in the recorder. */
#ifndef RANKWEAVE_RECORD_CALL_STATE_H
#define RANKWEAVE_RECORD_CALL_STATE_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

struct call_state {
    /* The stack frame of the outermost wrapper, or 0. Calls from deeper frames are MPI's own, or
     * another tool's, and are not recorded. Unlike a depth count, this heals by itself after an
     * error handler jumps out of a call. */
    uintptr_t frame;
    bool is_recorded;
    uint32_t own_work_depth;     /* MPI_Init counts too, since it claims no frame */
    uint64_t hidden_since_ticks; /* in a call that mpi/calls/hidden.h counts; else 0 */
    const void *constructing;    /* where the constructor under way stores its communicator */
};

extern FAST_THREAD_LOCAL struct call_state call_state PRIVATE_EXPORT(call_state);

/* The fences are for signal handlers. */
ALWAYS_INLINE void own_work_begin(void)
{
    call_state.own_work_depth++;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

ALWAYS_INLINE void own_work_end(void)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    call_state.own_work_depth--;
}

#endif
