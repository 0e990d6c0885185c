/* The report's field `openmp`: the times of all ranks' threads, and the worst regions. */
#ifndef RANKWEAVE_REPORT_OPENMP_SUMMARY_H
#define RANKWEAVE_REPORT_OPENMP_SUMMARY_H

#include "analysis/timelines/blame.h"

#include <jansson.h>

/* JSON's null for a run without regions, which it does not read. NULL when memory runs out. */
json_t *openmp_summary(const struct run *run, const struct blame *blame);

#endif
