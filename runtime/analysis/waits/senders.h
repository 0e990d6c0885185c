/* What the member that holds a message's other end can tell about it. */
#ifndef RANKWEAVE_ANALYSIS_WAITS_SENDERS_H
#define RANKWEAVE_ANALYSIS_WAITS_SENDERS_H

#include "analysis/timelines/timelines.h"
#include "analysis/waits/last_arrivals.h"

/* The start of the call that sent it, or NO_POINT. If that call waited for the receive's `posting`,
 * this also adds that dependency, and records a lack of memory in the mail. */
struct point senders_find(const struct timelines *timelines, int32_t rank_number, int64_t sent_ns,
                          struct point posting);
/* The call with which the partner let another's call of that extent end, or NO_POINT. */
struct point senders_find_progress(const struct timelines *timelines, struct timeline *partner,
                                   int64_t from_ns, int64_t to_ns);

#endif
