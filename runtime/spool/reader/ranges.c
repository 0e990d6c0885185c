#include "spool/reader/ranges.h"

#include <string.h>

void ranges_push(struct note_decoder *decoder, const struct record *record, uint64_t stack)
{
    struct open_range range = {
        stack, record->ticks, record->thread, record->site % SITE_LIMIT, {0}};

    note_decoder_add_arguments(decoder, record, &range.details);
    if (ARRAY_PUSH(decoder->ranges, range))
        return;
    decoder->out_of_memory = true;
    ARRAY_FREE(range.details);
}

static void end_range(struct note_decoder *decoder, struct open_range *range, uint64_t ticks,
                      struct event *event)
{
    const struct open_range *last = &decoder->ranges.items[--decoder->ranges.count];

    event->kind = EVENT_UNORDERED;
    event->tag = UNORDERED_IN_TICKS;
    event->site = range->site;
    event->bytes = (int64_t)range->ticks;
    event->flow = ticks;
    note_decoder_attach(decoder, event, details_in(&range->details));
    ARRAY_FREE(range->details);
    memmove(range, range + 1, (size_t)(last - range) * sizeof *range);
}

bool ranges_pop(struct note_decoder *decoder, const struct record *record, uint64_t stack,
                struct event *event)
{
    for (size_t i = decoder->ranges.count; i--;) {
        struct open_range *range = &decoder->ranges.items[i];

        if (range->stack == stack && range->thread == record->thread) {
            note_decoder_add_arguments(decoder, record, &range->details);
            end_range(decoder, range, record->ticks, event);
            return true;
        }
    }
    return false;
}

bool ranges_abandon(struct note_decoder *decoder, uint64_t ticks, struct event *event)
{
    if (!decoder->ranges.count)
        return false;
    struct open_range *range = &decoder->ranges.items[decoder->ranges.count - 1];

    decoder->used = 0;
    decoder->out_of_memory |=
        !details_add(&range->details, &(struct detail){"unfinished", DETAIL_BOOL, .integer = 1});
    *event = event_at(0, range->thread, EVENT_UNORDERED);
    end_range(decoder, range, ticks, event);
    return true;
}
