/* Measures what a rank did in a stretch. */
#ifndef RANKWEAVE_ANALYSIS_COMPARISON_EFFORTS_H
#define RANKWEAVE_ANALYSIS_COMPARISON_EFFORTS_H

#include "analysis/comparison/stretches.h"
#include "analysis/timelines/segment_times.h"

/* Fills in an effort that has no work and no partner. `by_region_ns` has a zero for each of this
 * member's regions, and is left so. */
void effort_measure(struct effort *effort, const struct timelines *timelines,
                    struct segment_cursor *cursor, size_t stretch, double *by_region_ns);

#endif
