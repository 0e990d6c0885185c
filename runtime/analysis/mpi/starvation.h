/* A trace says when a thread lost its CPU for long. For short losses, and for all in a trace of
 * release 0.1.0, it has only the rank's total, which this spreads over the segments. */
#ifndef RANKWEAVE_ANALYSIS_MPI_STARVATION_H
#define RANKWEAVE_ANALYSIS_MPI_STARVATION_H

#include "analysis/timelines/timelines.h"

/* Takes joined timelines that are not yet cropped, and get no more regions. */
void starvation_spread(struct timelines *timelines);

#endif
