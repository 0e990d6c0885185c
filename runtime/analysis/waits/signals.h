/* Matches the signals that one-sided calls give and take; dependency.h defines them. */
#ifndef RANKWEAVE_ANALYSIS_WAITS_SIGNALS_H
#define RANKWEAVE_ANALYSIS_WAITS_SIGNALS_H

#include "analysis/timelines/timelines.h"

/* All members call it. Adds a resolved dependency for each signal that was taken. A failure is
 * recorded in the mail. */
void signals_resolve(struct timelines *timelines);

#endif
