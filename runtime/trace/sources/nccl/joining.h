/* Joins a spool's NCCL records into operations, in bounded memory. */
#ifndef RANKWEAVE_TRACE_SOURCES_NCCL_JOINING_H
#define RANKWEAVE_TRACE_SOURCES_NCCL_JOINING_H

#include "trace/sources/nccl/progress.h"

enum nccl_fate {
    NCCL_COMPLETED,
    NCCL_RUNNING,   /* on the GPU when the recording ends */
    NCCL_ABANDONED, /* it started, but its end will never be known */
    NCCL_QUEUED,    /* the next of its communicator to start, when the recording ends */
    NCCL_ENQUEUED   /* and no more is known */
};

/* Times are the process's own. One that never started begins when it was enqueued. */
struct nccl_operation {
    struct nccl_enqueue_record given;
    uint32_t comm; /* its place among the definitions */
    enum nccl_fate fate;
    int64_t start_ns, end_ns; /* the end means nothing if it is running or queued */
};

typedef bool nccl_operation_taker(void *context, const struct nccl_operation *operation);

/* Hands them over in no particular order. False when `take` is, or memory runs out.
 * `progress` may be NULL. */
MUST_CHECK bool nccl_join_records(struct spool_file *file, const struct nccl_progress *progress,
                                  nccl_operation_taker *take, void *context);

#endif
