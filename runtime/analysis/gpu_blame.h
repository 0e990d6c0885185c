/* Traces the waiting in GPU collectives back to what the late ranks were doing. */
#ifndef RANKWEAVE_ANALYSIS_GPU_BLAME_H
#define RANKWEAVE_ANALYSIS_GPU_BLAME_H

#include "analysis/blame.h"
#include "analysis/meetings.h"

/* At least one rank has work. False when memory runs out. */
bool gpu_blame(struct blame *blame, const struct run *run, const struct activity *activities,
               const struct meetings *meetings);

#endif
