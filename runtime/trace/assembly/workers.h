/* A program may start a worker for each GPU itself. No launcher gives those ranks: they have none,
 * or their parent's. But different members of one NCCL communicator are different ranks. */
#ifndef RANKWEAVE_TRACE_ASSEMBLY_WORKERS_H
#define RANKWEAVE_TRACE_ASSEMBLY_WORKERS_H

#include "base/compiler.h"
#include "base/string_table.h"
#include "trace/model/reader.h"

/* If the spools have such workers, sets `*found` and makes each member of a communicator a leader
 * whose rank is its place in the largest one. Their other processes, the parent among them, become
 * children of their family's first worker. A job with MPI or PyTorch's groups keeps their ranks.
 * False without memory.
 */
MUST_CHECK bool workers_become_ranks(struct reader *const *spools, size_t count, bool *found);

/* The entry that all processes of one family and host share, for this rank. Its value is the
 * caller's. NULL when memory runs out. */
MUST_CHECK struct string_entry *family_entry(struct string_table *families,
                                             const struct process *process, int32_t rank);

#endif
