#include "spool/reader/partners.h"

void partners_queue(struct partner_queue *queue, struct call_decoder *decoder,
                    const struct open_call *call, uint32_t thread)
{
    const struct group *group = call->role == ROLE_EXCHANGE || call->site == HIDDEN_SITE
                                    ? NULL
                                    : process_group(decoder->process, call->entry.partners);
    struct event partner = event_at(decoder->time_ns, thread, EVENT_PARTNER);

    for (size_t i = 0; group && i < group->runs.count; i++) {
        const struct rank_run *run = &group->runs.items[i].ranks;

        for (int64_t step = 0; step < run->count; step++) {
            int64_t rank = run->first + run->stride * step;

            partner.peer = (int32_t)rank;
            if (rank >= 0 && rank < RANK_LIMIT)
                decoder->out_of_memory |= !ARRAY_PUSH(queue->events, partner);
        }
    }
}

void partners_emit_next(struct partner_queue *queue, struct call_decoder *decoder)
{
    *decoder->next++ = queue->events.items[queue->emitted++];
    if (queue->emitted == queue->events.count)
        queue->emitted = queue->events.count = 0;
}
