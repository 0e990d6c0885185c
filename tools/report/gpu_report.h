/* The GPU part of the report; docs/gpu-report.md has the definitions. */
#ifndef RANKWEAVE_REPORT_GPU_REPORT_H
#define RANKWEAVE_REPORT_GPU_REPORT_H

#include "analysis/gpu/gpu_summary.h"

#include <jansson.h>

/* Takes over a report that has its ranks, and adds "gpu" to it and to each of them. Reorders the
 * summary's lists. NULL when memory runs out. */
MUST_CHECK json_t *with_gpu(json_t *report, struct gpu_summary *gpu, const struct blame *blame);

/* A few lines on stdout, or none. `report` has the summary under "gpu", and so has each of its
 * "ranks" its own object. */
void gpu_print(const json_t *report);

#endif
