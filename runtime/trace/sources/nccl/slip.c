#include "trace/sources/nccl/slip.h"

#include "base/notice.h"

enum {
    CLOCK_MARGIN_NS = 100000,
    /* One early start may be a time that was read before the GPU had written it. Two within this
     * many operations are not. */
    SUSPICION_SPAN = 4096
};

bool slip_check_start(struct slip *slip, const struct nccl_enqueue_record *given, int64_t early_ns,
                      double ns_per_tick)
{
    uint32_t lead = given->lead_ticks;
    int32_t distance = (int32_t)(given->id.serial - slip->serial);

    if (lead == NCCL_LEAD_UNTOLD || lead == NCCL_LEAD_TOO_LONG ||
        (double)early_ns <= lead * ns_per_tick + CLOCK_MARGIN_NS)
        return false;
    slip->is_certain |= slip->is_suspected && distance < SUSPICION_SPAN;
    slip->is_suspected = true;
    if (!slip->is_certain)
        slip->serial = given->id.serial;
    return true;
}

/* NCCL 2.27 tells of no calls to check against, but is known to miss this work. */
void slip_note_message_to_itself(struct slip *slip, const struct nccl_enqueue_record *given)
{
    if (given->lead_ticks == NCCL_LEAD_UNTOLD && !slip->is_certain)
        *slip = (struct slip){given->id.serial, .is_certain = true};
}

bool slip_affects(const struct slip *slip, uint32_t serial)
{
    return slip->is_certain && (int32_t)(serial - slip->serial) >= 0;
}

void slip_warn(const struct slip *slip, const struct nccl_comm_block *comm)
{
    static bool was_told;

    if (slip->is_certain && !comm->own_rank &&
        !__atomic_exchange_n(&was_told, true, __ATOMIC_RELAXED))
        notice("NCCL gave a communicator the GPU times of earlier operations, so these are marked "
               "enqueue_only. Before 2.31 it does so after an all-to-all, and if graphs are mixed "
               "with direct calls: give those a communicator of their own. From 2.29 on it may do "
               "so after a broadcast: set NCCL_ALLGATHERV_ENABLE=0 on all ranks");
}
