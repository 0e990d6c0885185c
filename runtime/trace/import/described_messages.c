#include "trace/import/described_messages.h"

enum {
    /* A send whose receive is not in the trace would be kept for ever. */
    GENERATION_SIZE = (1 << 17) - 1
};

static bool note_send(struct described_messages *messages, const struct record *record)
{
    struct map *generations = messages->sent_ns;

    if (generations[0].count == GENERATION_SIZE) {
        map_free(&generations[1]);
        generations[1] = generations[0];
        generations[0] = (struct map){0};
    }
    uint64_t *time_ns = map_insert(&generations[0], record->id);
    if (time_ns)
        *time_ns = (uint64_t)record->time_ns;
    return time_ns;
}

/* A send that is forgotten counts as the earliest, so that no cut keeps half of its arrow. */
static int64_t take_send_time(struct described_messages *messages, uint64_t flow)
{
    for (struct map *map = messages->sent_ns; map < messages->sent_ns + 2; map++) {
        const uint64_t *found = map_find(map, flow);

        if (found) {
            int64_t time_ns = (int64_t)*found;

            map_remove(map, flow);
            return time_ns;
        }
    }
    return messages->first_ns;
}

bool messages_flush(struct described_messages *messages)
{
    for (size_t i = 0; i < messages->markers.count; i++) {
        struct waiting_marker *marker = &messages->markers.items[i];

        if (marker->event.flags & EVENT_HAS_ARROW)
            marker->event.sent_ns = take_send_time(messages, marker->event.flow);
        if (!nesting_add_point(messages->nesting, &marker->record, &marker->event))
            return false;
    }
    messages->markers.count = 0;
    return true;
}

bool messages_add_marker(struct described_messages *messages, const struct record *record,
                         const struct event *event)
{
    return ARRAY_PUSH(messages->markers, (struct waiting_marker){*record, *event});
}

/* An arrow comes right after its marker on its track. NULL if it has none. */
static struct event *marker_of(struct described_messages *messages, const struct record *arrow,
                               enum event_kind kind)
{
    for (size_t i = messages->markers.count; i--;) {
        struct waiting_marker *marker = &messages->markers.items[i];

        if (marker->record.track == arrow->track && marker->record.order < arrow->order)
            return marker->event.kind == kind && !marker->event.flow ? &marker->event : NULL;
    }
    return NULL;
}

bool messages_add_arrow(struct described_messages *messages, const struct record *record,
                        const struct event *call)
{
    bool is_send = record->tag == FLOW_START;
    struct event bare = event_at(record->time_ns, 0, is_send ? EVENT_SEND : EVENT_RECEIVE);
    struct event *marker = marker_of(messages, record, bare.kind), *event = marker ? marker : &bare;

    event->flow = record->id;
    event->flags |= is_send ? 0 : EVENT_HAS_ARROW;
    if (is_send && !note_send(messages, record))
        return false;
    if (marker)
        return true;
    if (!is_send) {
        bare.sent_ns = take_send_time(messages, bare.flow);
    } else if (call->kind == EVENT_END && call->time_ns >= record->time_ns) {
        bare.comm = call->comm;
        bare.peer = call->peer;
        bare.tag = call->tag;
        bare.request = call->request;
    }
    return nesting_add_point(messages->nesting, record, &bare);
}

void messages_free(struct described_messages *messages)
{
    ARRAY_FREE(messages->markers);
    map_free(&messages->sent_ns[0]);
    map_free(&messages->sent_ns[1]);
}
