/* Gives each place that calls a function a site of its own. A call only looks its return address
 * up in a cache. For an address in a binding or a library, the cache says how much further up the
 * stack that keeps its own, or that the caller is Python. */
#ifndef RANKWEAVE_MPI_CALLS_CALLERS_H
#define RANKWEAVE_MPI_CALLS_CALLERS_H

#include "mpi/calls/hidden.h"
#include "mpi/calls/visibility.h"
#include "record/unwinder.h"

enum {
    CALLER_SET_BITS = 8,
    CALLER_VALUE_BITS = 24,
    CALLER_IS_FURTHER = 1 << 23 /* the rest of the value counts words; without this it is a site */
};

/* An entry is one word, so threads need no lock: the address's tag, and a value. */
struct caller_set {
    uint64_t newer, older;
};

extern struct caller_set caller_cache[FUNCTION_COUNT][1 << CALLER_SET_BITS];

ALWAYS_INLINE struct caller_set *caller_set_of(enum function function, uint64_t address)
{
    return &caller_cache[function][(address ^ address >> CALLER_SET_BITS) % (1 << CALLER_SET_BITS)];
}

/* Never that of an empty entry. With the set, it gives the address. */
ALWAYS_INLINE uint64_t caller_tag(uint64_t address)
{
    return (address >> CALLER_SET_BITS) + 1;
}

/* Returns the entry, or 0. */
ALWAYS_INLINE uint64_t caller_entry(enum function function, uint64_t address)
{
    const struct caller_set *set = caller_set_of(function, address);
    uint64_t entry = __atomic_load_n(&set->newer, __ATOMIC_RELAXED);

    if (LIKELY(entry >> CALLER_VALUE_BITS == caller_tag(address)))
        return entry;
    entry = __atomic_load_n(&set->older, __ATOMIC_RELAXED);
    return entry >> CALLER_VALUE_BITS == caller_tag(address) ? entry : 0;
}

/* For when a library has been unloaded. */
void callers_forget(void);

struct meaning function_meaning(enum function function);

uint32_t callers_find(enum function function, const uint64_t *slot);

/* `frame` is the wrapper's. */
ALWAYS_INLINE uint32_t shown_caller_site(enum function function, uintptr_t frame)
{
    const uint64_t *slot = (const uint64_t *)frame + 1;
    uint64_t entry = caller_entry(function, return_address_in(slot));

    return LIKELY(entry && !(entry & CALLER_IS_FURTHER)) ? entry % CALLER_IS_FURTHER
                                                         : callers_find(function, slot);
}

/* For the entry into a call. HIDDEN_SITE if the function is not shown now. */
ALWAYS_INLINE uint32_t caller_site(enum function function, uintptr_t frame)
{
    if (LIKELY(function_is_shown(function)))
        return shown_caller_site(function, frame);
    hidden_call_begin(function);
    return HIDDEN_SITE;
}

#endif
