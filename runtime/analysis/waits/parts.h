/* Resolves a timeline's part in a collective, once the collective's last arrival is known. */
#ifndef RANKWEAVE_ANALYSIS_WAITS_PARTS_H
#define RANKWEAVE_ANALYSIS_WAITS_PARTS_H

#include "analysis/timelines/timelines.h"
#include "analysis/waits/last_arrivals.h"

/* The call of an MPI collective's part: where it starts or completes. NO_SEGMENT if there is none.
 */
static inline uint32_t part_call(const struct timeline *timeline,
                                 const struct dependency *dependency)
{
    uint32_t segment =
        dependency->part.is_request ? dependency->part.completed_segment : dependency->segment;

    return segment < timeline_last_segment(timeline) ? segment : NO_SEGMENT;
}

/* Whether it may have been waiting for anyone who arrived during its call. */
static inline bool part_is_long(const struct timeline *timeline,
                                const struct dependency *dependency)
{
    return dependency->part.may_end_first && !dependency->outlasts_segment &&
           timeline_length_ns(timeline, part_call(timeline, dependency)) >= LONG_CALL_NS;
}

/* It may move the arrival, and add further dependencies and signals. It records a lack of memory in
 * the mail. */
void part_resolve(const struct timelines *timelines, struct timeline *timeline,
                  struct dependency *dependency, struct last_arrival *last);

#endif
