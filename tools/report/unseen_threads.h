/* Finds the ranks whose threads were at work without being recorded. */
#ifndef RANKWEAVE_REPORT_UNSEEN_THREADS_H
#define RANKWEAVE_REPORT_UNSEEN_THREADS_H

#include "analysis/timelines/run.h"

#include <jansson.h>

/* The report's field `unseen_threads`, which may be JSON's null. NULL when memory runs out. */
json_t *unseen_threads_of(const struct run *run);

#endif
