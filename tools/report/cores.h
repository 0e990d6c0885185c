/* Ranks that compete for cores, and ranks that the kernel kept from running. */
#ifndef RANKWEAVE_REPORT_CORES_H
#define RANKWEAVE_REPORT_CORES_H

#include "analysis/timelines/run.h"
#include "base/compiler.h"

#include <jansson.h>

/* The report's "shared_cores". NULL when memory runs out. */
MUST_CHECK json_t *cores_find_shared(const struct run *run);

/* A rank's "cpu". Its times are null unless they are those of about this stretch of time. */
MUST_CHECK json_t *cores_describe_rank(const struct process *process, int64_t elapsed_ns);

#endif
