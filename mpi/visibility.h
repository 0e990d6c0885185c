/* Which calls are shown: MPI_Pcontrol, --include and --exclude. All are local to the rank. */
#ifndef RANKWEAVE_MPI_VISIBILITY_H
#define RANKWEAVE_MPI_VISIBILITY_H

#include "base/record_format.h"
#include "mpi/library.h"

/* A function's site plus 1, or 0 where that is not decided yet. */
extern uint32_t decided_sites[FUNCTION_COUNT];

uint32_t visibility_decide(enum function function);

/* HIDDEN_SITE if the function is not shown now. */
ALWAYS_INLINE uint32_t visible_site(enum function function)
{
    uint32_t decided = __atomic_load_n(&decided_sites[function], __ATOMIC_RELAXED);

    return LIKELY(decided) ? decided - 1 : visibility_decide(function);
}

void visibility_set_paused(bool paused);

/* Warns of names in the lists that select nothing. */
void visibility_check_lists(void);

#endif
