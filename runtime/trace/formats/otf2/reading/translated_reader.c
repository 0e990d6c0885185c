#include "trace/formats/otf2/reading/translated_reader.h"

#include "base/files.h"
#include "base/hash.h"
#include "trace/formats/otf2/conventions/worker.h"
#include "trace/formats/otf2/reading/event_file.h"

#include <string.h>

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
    else if (event->kind == EVENT_RECEIVE)
        count_overtaken(self, event);
}

static void fetch(struct translated_reader *self, size_t size)
{
    size = (size_t)MIN(size, self->end - self->start - self->done);
    need_memory(ARRAY_RESERVE(self->bytes, size));
    if (file_read(self->fd, self->bytes.items, size, self->start + self->done) != size)
        give_up("a temporary file could not be read back");
    self->bytes.count = size;
}

/* That of the event at this offset, with its details, or a size that shows more of it. */
static size_t size_at(const struct translated_reader *self, size_t offset, struct event *event)
{
    size_t left = self->bytes.count - offset;

    if (left < sizeof *event)
        return sizeof *event;
    memcpy(event, self->bytes.items + offset, sizeof *event);
    if (!(event->flags & EVENT_HAS_DETAILS))
        return sizeof *event;
    if (left < sizeof *event + sizeof(struct details))
        return sizeof *event + sizeof(struct details);
    event->details = (const struct details *)(self->bytes.items + offset + sizeof *event);
    return sizeof *event + details_span(event->details);
}

static size_t read_events(struct reader *reader, struct event *events, size_t room)
{
    struct translated_reader *self = (struct translated_reader *)reader;
    size_t count = 0, wanted = 0;

    while (!count && self->done < self->end - self->start) {
        size_t offset = 0;

        fetch(self, MAX(wanted, room * sizeof *events));
        while (count < room &&
               (wanted = size_at(self, offset, &events[count])) <= self->bytes.count - offset) {
            offset += wanted;
            complete_event(self, &events[count]);
            count += events[count].kind != EVENT_PLACEHOLDER;
        }
        self->done += offset;
    }
    return count;
}

static void start_over(struct reader *reader)
{
    struct translated_reader *self = (struct translated_reader *)reader;

    ordered_sets_free(&self->posted);
    self->posted = (struct ordered_sets){0};
    self->done = self->counts.count = 0;
}

void translated_reader_init(struct translated_reader *reader)
{
    reader->reader.read = read_events;
    reader->reader.rewind = start_over;
}
