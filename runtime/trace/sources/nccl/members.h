/* NCCL tells a process only its own rank in a communicator, so who the others are has to be put
 * together from all processes. */
#ifndef RANKWEAVE_TRACE_SOURCES_NCCL_MEMBERS_H
#define RANKWEAVE_TRACE_SOURCES_NCCL_MEMBERS_H

#include "trace/model/reader.h"
#include "trace/team/team.h"

bool nccl_lacks_members(const struct process *process);

/* All of the team call this, each with its own ranks. False if memory ran out. */
MUST_CHECK bool nccl_find_members(struct team *team, struct reader *const *readers, size_t count);

#endif
