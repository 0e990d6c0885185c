/* The spans that both kinds of runtime lead to. docs/openmp.md says what they mean. */
#ifndef RANKWEAVE_SOURCES_OPENMP_SPANS_H
#define RANKWEAVE_SOURCES_OPENMP_SPANS_H

#include <rankweave.h>

#include "sources/openmp/places.h"

/* rankweave_end() ends it. */
ALWAYS_INLINE void span_begin(uint32_t site)
{
    rankweave_begin(&(rankweave_site){.id = site});
}

/* Returns the number of the team, which ties the threads' shares to the region. */
uint32_t region_begin(uint32_t site);
void region_end(void);
void share_begin(uint32_t site, uint32_t team);

/* Most locks are free, so the wait for one is recorded afterwards, and only if it was long. */
bool lock_wait_was_long(uint64_t begin_ticks);
void lock_wait_record(uint32_t site, uint64_t begin_ticks);

#endif
