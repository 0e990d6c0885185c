/* Finds for whom each NCCL operation waited on its GPU. */
#ifndef RANKWEAVE_ANALYSIS_NCCL_WAITS_H
#define RANKWEAVE_ANALYSIS_NCCL_WAITS_H

#include "analysis/timelines.h"

bool run_has_nccl(const struct run *run);

/* As timelines_load(), for the lanes of nccl_lanes.h. waits_find() comes next, as for any. */
bool nccl_timelines_load(struct timelines *timelines, const struct run *run);

#endif
