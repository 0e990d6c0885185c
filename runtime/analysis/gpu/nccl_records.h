/* The front end for the records of our NCCL plugin. Each rank has one timeline, for its GPUs. Its
 * segments are its NCCL operations, and between them the spans that were open meanwhile. */
#ifndef RANKWEAVE_ANALYSIS_GPU_NCCL_RECORDS_H
#define RANKWEAVE_ANALYSIS_GPU_NCCL_RECORDS_H

#include "analysis/timelines/timelines.h"

/* Of the whole run. An operation that is known only to have been enqueued has no GPU time. */
struct nccl_counts {
    int64_t timed, untimed;
    int64_t ranks_without_times; /* whose plugin did not ask NCCL for any */
};

/* All members call it, on started timelines. False if any member has failed. */
MUST_CHECK bool nccl_records_read(struct timelines *timelines, struct nccl_counts *counts);

#endif
