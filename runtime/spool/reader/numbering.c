#include "spool/reader/numbering.h"

#include "base/hash.h"

/* Checkpoints store this, so it must never change. */
uint64_t numbering_channel(uint64_t comm_id, const struct event *event)
{
    uint64_t kind =
        (event->kind == EVENT_SEND ? 1U : 0) | (event->flags & EVENT_PARTITIONED ? 2U : 0);

    return hash_add(hash_add(kind, comm_id),
                    (uint64_t)(uint32_t)event->peer << 32 | (uint32_t)event->tag);
}

bool numbering_apply(struct numbering *numbering, const struct process *process,
                     struct event *event)
{
    uint64_t channel = numbering_channel(process_comm(process, event->comm)->id, event);
    uint64_t skipped = event->kind == EVENT_RECEIVE ? event->overtaken : 0;

    /* The table never shrinks, so a channel that is refused once is never numbered wrongly later.
     */
    if (numbering->next_by_channel.count >= NUMBERED_CHANNEL_LIMIT &&
        !map_find(&numbering->next_by_channel, channel))
        return true;
    event->flags |= EVENT_NUMBERED;
    struct set_member hole;
    if (ordered_set_at(&numbering->holes, channel, skipped, &hole)) {
        event->number = hole.order;
        ordered_set_remove(&numbering->holes, channel, hole);
        return true;
    }
    skipped -= ordered_set_size(&numbering->holes, channel);
    uint64_t *next = map_insert(&numbering->next_by_channel, channel);
    for (; next && skipped; skipped--)
        if (!ordered_set_add(&numbering->holes, channel, (struct set_member){(*next)++, 0}))
            return false;
    event->number = next ? (*next)++ : 0;
    return next;
}

void numbering_free(struct numbering *numbering)
{
    map_free(&numbering->next_by_channel);
    ordered_sets_free(&numbering->holes);
}
