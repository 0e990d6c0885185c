/* NCCL finds a channel's times by counting its work on the host, and that count misses some of what
 * the GPU counts. From then on the communicator has slipped: its operations are reported with the
 * times of earlier ones. That shows when one seems to start before the program has called it. */
#ifndef RANKWEAVE_TRACE_SOURCES_NCCL_SLIP_H
#define RANKWEAVE_TRACE_SOURCES_NCCL_SLIP_H

#include "base/compiler.h"
#include "spool/format/nccl_format.h"

#include <stdbool.h>

/* Of one communicator. A zeroed one has not slipped. */
struct slip {
    uint32_t serial; /* of the first operation that it affects, or of the latest suspect */
    bool is_suspected, is_certain;
};

/* True if the operation cannot have started `early_ns` before it was enqueued. */
MUST_CHECK bool slip_check_start(struct slip *slip, const struct nccl_enqueue_record *given,
                                 int64_t early_ns, double ns_per_tick);
void slip_note_message_to_itself(struct slip *slip, const struct nccl_enqueue_record *given);

bool slip_affects(const struct slip *slip, uint32_t serial);
/* Only the first member speaks, and a process only once. */
void slip_warn(const struct slip *slip, const struct nccl_comm_block *comm);

#endif
