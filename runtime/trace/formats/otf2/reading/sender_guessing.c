#include "trace/formats/otf2/reading/sender_guessing.h"

#include "base/heap.h"

enum {
    /* With clocks that are a little off, a send may seem to come after the wait that it ends. */
    LATEST_SEND_NS = 200000,
    LATEST_SEND_DIVISOR = 16, /* of the wait's length */
    CURSOR_EVENTS = 64
};

/* Goes through either the sends of a rank or its waits. */
struct guess_cursor {
    struct read_rank *rank;
    struct event_cursor events;
    bool takes_waits;
    struct filed_event current;
    int64_t time_ns;
};

struct last_send {
    struct read_rank *sender; /* NULL if there is none, or it is taken */
    struct filed_event filed;
    int64_t time_ns;
};

static bool is_earlier(const void *left, const void *right)
{
    return (*(struct guess_cursor *const *)left)->time_ns <
           (*(struct guess_cursor *const *)right)->time_ns;
}

static bool next_event(struct guess_cursor *cursor, struct filed_event *filed)
{
    while (!event_cursor_next(&cursor->events, filed))
        if (!event_cursor_fetch(&cursor->events, CURSOR_EVENTS))
            return false;
    return true;
}

static bool advance(struct guess_cursor *cursor)
{
    const struct event *event = &cursor->current.event;

    do {
        if (!next_event(cursor, &cursor->current))
            return false;
    } while (cursor->takes_waits
                 ? event->kind != EVENT_PLACEHOLDER || event->flags != EVENT_UNCERTAIN
                 : event->kind != EVENT_SEND);
    cursor->time_ns = corrected_ns(&cursor->rank->translated.correction, event->time_ns);
    if (cursor->takes_waits)
        cursor->time_ns +=
            MIN((event->time_ns - event->sent_ns) / LATEST_SEND_DIVISOR, LATEST_SEND_NS);
    return true;
}

static uint32_t same_comm_in(const struct process *process, const struct comm *comm)
{
    for (uint32_t i = 1; i < process->comms.count; i++)
        if (process->comms.items[i].id == comm->id)
            return i;
    return 0;
}

/* After a send in its first half, the call was held up by something else. */
static void explain_wait(struct guess_cursor *wait, struct last_send *send, uint64_t number)
{
    struct translated_reader *receiver = &wait->rank->translated;
    struct event *receive = &wait->current.event, *sent = &send->filed.event;
    int64_t middle_ns = receive->sent_ns + (receive->time_ns - receive->sent_ns) / 2;
    struct filed_event end;

    if (!send->sender || send->time_ns <= corrected_ns(&receiver->correction, middle_ns))
        return;
    const struct translated_reader *sender = &send->sender->translated;
    uint32_t comm =
        same_comm_in(&receiver->reader.process, process_comm(&sender->reader.process, sent->comm));

    if (!comm || !next_event(wait, &end))
        return;
    *receive = event_at(receive->time_ns, receive->thread, EVENT_RECEIVE);
    receive->comm = comm;
    receive->peer = sender->reader.process.rank;
    receive->tag = sent->tag;
    receive->bytes = sent->bytes;
    receive->number = sent->number = number;
    receive->flags |= EVENT_NUMBERED;
    sent->flags |= EVENT_NUMBERED;
    end.event.flags |= EVENT_UNCERTAIN;
    event_file_amend(receiver->events.file, &wait->current);
    event_file_amend(receiver->events.file, &end);
    event_file_amend(sender->events.file, &send->filed);
    send->sender = NULL;
}

static bool can_guess(const read_rank_list *ranks)
{
    bool has_waits = false;

    for (size_t i = 0; i < ranks->count; i++)
        has_waits |= ranks->items[i].findings.has_unnamed_waits;
    return has_waits && ranks->items->translated.reader.process.outcome.clock_error_ns != UNKNOWN;
}

void guess_senders(read_rank_list *ranks)
{
    if (!can_guess(ranks))
        return;
    struct guess_cursor *cursors = need_bytes(2 * ranks->count * sizeof *cursors);
    struct last_send *sends =
        need_bytes((size_t)ranks->items->translated.reader.process.world_size * sizeof *sends);
    ARRAY(struct guess_cursor *) heap = {0};

    for (size_t i = 0; i < 2 * ranks->count; i++) {
        struct guess_cursor *cursor = &cursors[i];

        *cursor = (struct guess_cursor){&ranks->items[i / 2], ranks->items[i / 2].translated.events,
                                        .takes_waits = i % 2};
        need_memory(!advance(cursor) || HEAP_PUSH(heap, &cursor, is_earlier));
    }
    for (uint64_t number = 0; heap.count; number++) {
        struct guess_cursor *cursor = heap.items[0];

        if (cursor->takes_waits)
            explain_wait(cursor, &sends[cursor->rank->translated.reader.process.rank], number);
        else
            sends[cursor->current.event.peer] =
                (struct last_send){cursor->rank, cursor->current, cursor->time_ns};
        if (advance(cursor))
            HEAP_FIX_TOP(heap, is_earlier);
        else
            HEAP_POP(heap, is_earlier);
    }
    for (size_t i = 0; i < 2 * ranks->count; i++)
        ARRAY_FREE(cursors[i].events.bytes);
    ARRAY_FREE(heap);
    free(sends);
    free(cursors);
}
