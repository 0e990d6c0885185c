/* Says whether what the trace does not show could change a verdict. */
#ifndef RANKWEAVE_ANALYSIS_DOUBTS_H
#define RANKWEAVE_ANALYSIS_DOUBTS_H

#include "analysis/findings.h"

/* Why there is nothing to judge, or NULL if there is something. */
const char *doubt_about_run(const struct analysis *analysis);
/* Why a verdict that rests on this finding cannot stand, or NULL if it can. With no finding, the
 * verdict is that the run is balanced. */
const char *doubt_about_finding(const struct analysis *analysis, const struct finding *finding);

#endif
