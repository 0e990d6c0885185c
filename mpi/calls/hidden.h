/* Sums up what a filter hides of the calls that can wait, since their time looks like work in the
 * trace. What a pause hides is left out: the trace shows the pause. */
#ifndef RANKWEAVE_MPI_CALLS_HIDDEN_H
#define RANKWEAVE_MPI_CALLS_HIDDEN_H

#include "mpi/calls/call.h"

/* For any call that is not shown, other than a failed poll. */
void hidden_call_begin(enum function function);
void hidden_call_count(void);

/* For the end of every call. */
ALWAYS_INLINE void hidden_call_end(void)
{
    if (UNLIKELY(call_state.hidden_since_ticks))
        hidden_call_count();
}

void hidden_polls_count(uint64_t count);

/* Call at the end. */
void hidden_note_totals(void);

#endif
