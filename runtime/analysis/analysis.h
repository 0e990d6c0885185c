/* Finds who waited in a run, and what caused that. docs/analysis.md explains how. */
#ifndef RANKWEAVE_ANALYSIS_ANALYSIS_H
#define RANKWEAVE_ANALYSIS_ANALYSIS_H

#include "analysis/diagnosis.h"
#include "analysis/gpu/gpu_summary.h"
#include "analysis/gpu/nccl_records.h"
#include "analysis/mpi/totals.h"
#include "analysis/site_costs.h"
#include "analysis/waits/evidence.h"
#include "base/notice.h"

/* It does not depend on the size of the team. A zeroed one is empty. */
struct analysis {
    struct blame blame;
    struct evidence evidence;
    struct diagnosis diagnosis;
    struct regions regions; /* by shared number; the causes' names lie in it */
    struct totals totals;
    struct site_costs sites;
    struct gpu_summary gpu;
    struct nccl_counts nccl;
};

/* All members call it, each with the ranks that the team says it holds, and their unread readers.
 * Only member 0's analysis is of use, but each must be freed. If any member fails, it is false on
 * all, with the cause in `error`. */
MUST_CHECK bool analysis_run(struct analysis *analysis, struct team *team, const struct run *share,
                             const struct analysis_options *options, char error[ERROR_SIZE]);
void analysis_free(struct analysis *analysis);

#endif
