/* Without GPU times, a spool does not show which operations have ended. But a collective cannot
 * have ended while one of its members has yet to enqueue it. */
#ifndef RANKWEAVE_TRACE_SOURCES_NCCL_PROGRESS_H
#define RANKWEAVE_TRACE_SOURCES_NCCL_PROGRESS_H

#include "spool/reader/file.h"

/* How many collectives of each communicator all its members have enqueued. A zeroed one is empty.
 */
struct nccl_progress {
    struct map counts; /* by hash; 1 more than the count */
};

/* Why some operations of the process lack GPU times, or NULL. */
const char *nccl_reason_for_no_times(const struct process *process);

/* False without memory. */
MUST_CHECK bool nccl_progress_add(struct nccl_progress *progress, struct spool_file *file);

/* Whether this collective is the first that some member has not enqueued. Takes NULL too. */
bool nccl_progress_stops_at(const struct nccl_progress *progress, uint64_t hash, uint32_t ordinal);

#endif
