/* Runs of several sizes side by side, as the one object from which the text, the JSON and the page
 * are made. docs/comparing.md lists its fields. */
#ifndef RANKWEAVE_COMPARE_SCALING_H
#define RANKWEAVE_COMPARE_SCALING_H

#include "compare/summary.h"

/* Puts the runs, of which there is at least one, in order of size. In weak scaling, the problem
 * grows with the ranks. NULL when memory runs out. */
MUST_CHECK json_t *scaling_make(struct run_summary *runs, size_t count, bool is_weak);

void scaling_print(const json_t *scaling, size_t region_limit);

#endif
