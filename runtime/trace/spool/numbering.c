#include "trace/spool/numbering.h"

#include "base/hash.h"

#include <string.h>

/* Checkpoints store this, so it must never change. */
static uint64_t channel_of(const struct process *process, const struct event *event)
{
    uint64_t kind =
        (event->kind == EVENT_SEND ? 1U : 0) | (event->flags & EVENT_PARTITIONED ? 2U : 0);

    return hash_add(hash_add(kind, process_comm(process, event->comm)->id),
                    (uint64_t)(uint32_t)event->peer << 32 | (uint32_t)event->tag);
}

bool numbering_apply(struct numbering *numbering, const struct process *process,
                     struct event *event)
{
    uint64_t channel = channel_of(process, event);
    uint64_t skipped = event->kind == EVENT_RECEIVE ? event->overtaken : 0;

    /* The table never shrinks, so a channel that is refused once is never numbered wrongly later.
     */
    if (numbering->next_by_channel.count >= NUMBERED_CHANNEL_LIMIT &&
        !map_find(&numbering->next_by_channel, channel))
        return true;
    event->flags |= EVENT_NUMBERED;
    for (size_t i = 0; i < numbering->holes.count; i++) {
        struct hole *hole = &numbering->holes.items[i];
        if (hole->channel != channel || skipped--)
            continue;
        event->number = hole->number;
        memmove(hole, hole + 1, (--numbering->holes.count - i) * sizeof *hole);
        return true;
    }
    uint64_t *next = map_insert(&numbering->next_by_channel, channel);
    for (; next && skipped; skipped--)
        if (!ARRAY_PUSH(numbering->holes, (struct hole){channel, (*next)++}))
            return false;
    event->number = next ? (*next)++ : 0;
    return next;
}

void numbering_free(struct numbering *numbering)
{
    map_free(&numbering->next_by_channel);
    ARRAY_FREE(numbering->holes);
}
