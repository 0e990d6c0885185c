/* Which calls are shown: MPI_Pcontrol, --include and --exclude. All are local to the rank. */
#ifndef RANKWEAVE_MPI_CALLS_VISIBILITY_H
#define RANKWEAVE_MPI_CALLS_VISIBILITY_H

#include "mpi/library/library.h"
#include "spool/format/record_format.h"

enum visibility {
    VISIBILITY_UNDECIDED,
    VISIBILITY_SHOWN,
    VISIBILITY_HIDDEN
};

extern uint8_t visibilities[FUNCTION_COUNT];

bool visibility_decide(enum function function);

ALWAYS_INLINE bool function_is_shown(enum function function)
{
    uint8_t visibility = __atomic_load_n(&visibilities[function], __ATOMIC_RELAXED);

    return LIKELY(visibility == VISIBILITY_SHOWN) ||
           (visibility == VISIBILITY_UNDECIDED && visibility_decide(function));
}

void visibility_set_paused(bool paused);
bool visibility_is_paused(void);

/* Warns of names in the lists that select nothing. */
void visibility_check_lists(void);

#endif
