/* Says which segments of a stretch hold a rank's lead, and would shrink if it were as quick as its
 * peers. The lead is taken first from where a segment is longer than usual for the peers, then from
 * the regions in which the rank has an excess over the whole run, and then from the others. */
#ifndef RANKWEAVE_ANALYSIS_COMPARISON_TRIMMING_H
#define RANKWEAVE_ANALYSIS_COMPARISON_TRIMMING_H

#include "analysis/comparison/stretches.h"
#include "analysis/timelines/segment_times.h"

/* It is the value in a rank's `region_excesses`, by region. */
struct region_excess {
    float share;    /* of the rank's work in the region, from 0 to 1 */
    float usual_ns; /* what a segment would take without it */
};

enum {
    TRIM_TIERS = 3
};

struct trim {
    double shares[TRIM_TIERS]; /* of each tier that goes */
};

/* False when memory runs out. */
MUST_CHECK bool trimming_note_excess(struct rank_stretches *rank, uint32_t region,
                                     struct region_excess excess);
struct region_excess trimming_excess_in(const struct rank_stretches *rank, uint32_t region);
struct trim trim_of_stretch(const struct timelines *timelines, const struct rank_stretches *rank,
                            struct segment_cursor *cursor, size_t stretch);
/* By how much a segment of that stretch, with this much work, shrinks. */
double trim_of_segment_ns(const struct trim *trim, const struct rank_stretches *rank,
                          uint32_t region, double work_ns);

#endif
