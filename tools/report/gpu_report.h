/* The GPU part of the report; docs/gpu-report.md has the definitions. */
#ifndef RANKWEAVE_REPORT_GPU_REPORT_H
#define RANKWEAVE_REPORT_GPU_REPORT_H

#include "analysis/blame.h"

#include <jansson.h>

/* `patterns` are as for gpu_classify. `by_rank` is by rank index, with null for a rank without GPU
 * work. If no rank has any, both results are NULL and `blame` is untouched. If no collective could
 * be matched, `blame->has_communication` is false. Leaves the readers rewound. False when memory
 * runs out. */
bool gpu_analyse(const struct run *run, const char *const *patterns, size_t count,
                 struct blame *blame, json_t **summary, json_t **by_rank);

/* A few lines on stdout, or none. `report` has the summary under "gpu", and so has each of its
 * "ranks" its own object. */
void gpu_print(const json_t *report);

#endif
