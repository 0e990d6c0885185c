/* What the report says of threads: in its efficiencies, in its verdict, and in its text. */
#ifndef RANKWEAVE_REPORT_OPENMP_REPORT_H
#define RANKWEAVE_REPORT_OPENMP_REPORT_H

#include "analysis/analysis.h"

#include <jansson.h>

/* Takes over `report`, and gives NULL when memory runs out. */
json_t *with_openmp(json_t *report, const struct run *run, const struct analysis *analysis);
void openmp_print(const json_t *report);

#endif
