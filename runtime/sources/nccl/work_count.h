/* NCCL finds an operation's times by counting work on the host as the GPU does. Some calls make the
 * two counts differ for good. If the host falls behind, it reports the times of earlier operations.
 * If it gets ahead, as it can before 2.31.2, ncclCommDestroy waits for work that never comes. There
 * only `--gpu-times always` asks for times, and we can make that hang rare but not impossible. */
#ifndef RANKWEAVE_SOURCES_NCCL_WORK_COUNT_H
#define RANKWEAVE_SOURCES_NCCL_WORK_COUNT_H

#include "sources/nccl/mask.h"

#include <stdint.h>

/* Of one communicator. A zeroed one is never wrong. */
struct work_count {
    bool can_fall_behind, can_get_ahead;
    bool last_call_was_direct, has_fallen_behind;
    bool speaks;
    /* Direct calls that NCCL has yet to hand to its proxy thread. */
    int32_t unposted_calls;
};

struct work_count work_count_start(const struct nccl_host *host, bool speaks);

/* For each call of the program. Before a capture it may wait, for 2 s at most. */
void work_count_note_call(struct work_count *count, bool is_captured);
/* For a call of a broadcast that NCCL may run without counting it. */
void work_count_note_hidden_broadcast(struct work_count *count);
/* For each operation. False if its times will not be its own. */
bool work_count_note_operation(struct work_count *count, bool is_replay, bool is_to_itself);
/* For each event that stops. NCCL has then posted the operations that this thread has told of. */
void work_count_note_stop(void);

#endif
