#include "trace/formats/otf2/reading/translated_reader.h"

#include "base/hash.h"
#include "trace/formats/otf2/conventions/worker.h"

static uint64_t channel_of(const struct event *event)
{
    return hash_add(hash_add(0, event->comm), (uint64_t)event->peer << 32 | (uint32_t)event->tag);
}

static void post_receive(struct translated_reader *self, struct event *start)
{
    need_memory(ordered_set_add(&self->posted, channel_of(start),
                                (struct set_member){start->overtaken, 0}));
    *start = request_event(start, EVENT_START, start->request);
}

static void count_overtaken(struct translated_reader *self, struct event *receive)
{
    uint64_t channel = channel_of(receive), place = receive->overtaken;

    receive->overtaken = ordered_set_count_before(&self->posted, channel, place);
    if (receive->request)
        ordered_set_remove(&self->posted, channel, (struct set_member){place, 0});
}

/* All members start the collectives of a communicator in the same order. */
static void number_collective(struct translated_reader *self, struct event *event)
{
    need_memory(ARRAY_EXTEND(self->counts, (size_t)event->comm + 1) &&
                ARRAY_EXTEND(self->current_numbers, (size_t)event->thread + 1));
    uint64_t *current = &self->current_numbers.items[event->thread];

    if (event->kind != EVENT_END && event->kind != EVENT_BARRIER_EXIT)
        *current = self->counts.items[event->comm]++;
    event->ordinal = *current;
    if (event->kind == EVENT_START && start_meaning(event).traits & CALL_IS_PERSISTENT)
        event->ordinal = (*current + 1) * PERSISTENT_ROUND;
}

static void complete_event(struct translated_reader *self, struct event *event)
{
    bool is_collective = event->flags & EVENT_IS_COLLECTIVE || event->kind == EVENT_PLACEHOLDER ||
                         event->kind == EVENT_BARRIER_ENTER || event->kind == EVENT_BARRIER_EXIT;

    event->time_ns = corrected_ns(&self->correction, event->time_ns);
    if (!event->comm)
        return;
    if (is_collective && self->numbers_collectives)
        number_collective(self, event);
    else if (event->kind == EVENT_START && !is_collective)
        post_receive(self, event);
    else if (event->flags & EVENT_NUMBERED)
        return;
    else if (event->kind == EVENT_RECEIVE)
        count_overtaken(self, event);
    else if (event->kind == EVENT_SEND && !self->has_receives[event->peer])
        event->flags |= EVENT_UNSEEN;
}

static size_t read_events(struct reader *reader, struct event *events, size_t room)
{
    struct translated_reader *self = (struct translated_reader *)reader;
    struct filed_event filed;
    size_t count = 0;

    while (!count && event_cursor_fetch(&self->events, room)) {
        while (count < room && event_cursor_next(&self->events, &filed)) {
            complete_event(self, &filed.event);
            if (filed.event.kind != EVENT_PLACEHOLDER)
                events[count++] = filed.event;
        }
    }
    return count;
}

static void start_over(struct reader *reader)
{
    struct translated_reader *self = (struct translated_reader *)reader;

    ordered_sets_free(&self->posted);
    self->posted = (struct ordered_sets){0};
    self->events.position = self->start;
    self->counts.count = 0;
}

void translated_reader_init(struct translated_reader *reader)
{
    reader->reader.read = read_events;
    reader->reader.rewind = start_over;
}
