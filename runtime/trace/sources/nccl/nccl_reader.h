/* Reads a spool's NCCL records as the event model: slices on tracks, with the messages, barriers
 * and waits that MPI calls would have. */
#ifndef RANKWEAVE_TRACE_SOURCES_NCCL_NCCL_READER_H
#define RANKWEAVE_TRACE_SOURCES_NCCL_NCCL_READER_H

#include "trace/import/import.h"
#include "trace/sources/nccl/progress.h"

bool spool_has_nccl(const struct reader *spool);

/* Makes a part for the combined reader whose first part has the process `leader`. The communicators
 * are added to that, and lack their members until nccl_find_members() has run. `progress` may be
 * NULL. */
MUST_CHECK struct reader *nccl_reader_open(struct reader *spool, struct process *leader,
                                           const struct nccl_progress *progress,
                                           struct import_space *space, char error[ERROR_SIZE]);

#endif
