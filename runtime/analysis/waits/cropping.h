/* Takes the time that is not judged out of the timelines. That happens after resolving, so a wait
 * keeps its cause even if the partner arrives outside what is judged. */
#ifndef RANKWEAVE_ANALYSIS_WAITS_CROPPING_H
#define RANKWEAVE_ANALYSIS_WAITS_CROPPING_H

#include "analysis/timelines/timelines.h"

/* All members call it. From then on the timelines have cropped times, which their `left_out` turns
 * back into the trace's. False if any member has failed. */
MUST_CHECK bool cropping_apply(struct timelines *timelines, struct period judged);

#endif
