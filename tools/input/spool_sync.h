/* Aligns spools that no MPI has aligned, by the sync points that their programs recorded. */
#ifndef RANKWEAVE_INPUT_SPOOL_SYNC_H
#define RANKWEAVE_INPUT_SPOOL_SYNC_H

#include "base/compiler.h"
#include "input/spool_families.h"

/* Gives the ranks markers. Their clocks must have owners. False when memory runs out. */
MUST_CHECK bool align_spools_by_sync_points(struct inputs *set, const child_list *children);

#endif
