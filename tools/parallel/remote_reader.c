#include "parallel/remote_reader.h"

#include <string.h>

enum {
    BATCH = 256,
    FETCHED_BYTES = 1 << 20
};

/* Each event is followed by its details, if it has some. */
void read_for_leader(struct unpack *letter)
{
    struct reader *reader = (struct reader *)(uintptr_t)unpack_number(letter);
    struct event events[BATCH];
    size_t count = 1;

    if (unpack_number(letter))
        reader->rewind(reader);
    while (count && member.letter.bytes.count < FETCHED_BYTES && !member.letter.out_of_memory) {
        count = reader->read(reader, events, BATCH);
        for (const struct event *event = events; event < events + count; event++) {
            PACK(&member.letter, *event);
            if (event_details(event))
                pack_bytes(&member.letter, event->details, details_span(event->details));
        }
    }
    check_memory(!reader->out_of_memory);
    reply();
}

static void take_events(void *context, struct unpack *letter)
{
    struct remote_reader *remote = context;
    size_t size = (size_t)(letter->end - letter->at);

    if (check_memory(ARRAY_EXTEND(remote->fetched, size)))
        unpack_bytes(letter, remote->fetched.items, size);
}

static void fetch(struct remote_reader *remote)
{
    ARRAY_FREE(remote->fetched);
    remote->used = 0;
    if (remote->has_ended)
        return;
    pack_number(&member.letter, remote->address);
    pack_number(&member.letter, remote->starts_over);
    order(remote->holder, ORDER_READ);
    remote->reader.out_of_memory |= !await_replies(take_events, remote);
    remote->starts_over = false;
    remote->has_ended = remote->fetched.count < FETCHED_BYTES;
}

static size_t read_events(struct reader *reader, struct event *events, size_t room)
{
    struct remote_reader *remote = remote_of(reader);
    struct event *event = events;

    if (remote->used == remote->fetched.count)
        fetch(remote);
    for (; event < events + room && remote->used < remote->fetched.count; event++) {
        memcpy(event, remote->fetched.items + remote->used, sizeof *event);
        remote->used += sizeof *event;
        if (event->flags & EVENT_HAS_DETAILS) {
            event->details = (const struct details *)(remote->fetched.items + remote->used);
            remote->used += details_span(event->details);
        }
    }
    return (size_t)(event - events);
}

static void start_over(struct reader *reader)
{
    struct remote_reader *remote = remote_of(reader);

    ARRAY_FREE(remote->fetched);
    remote->used = 0;
    remote->starts_over = true;
    remote->has_ended = false;
}

static void close_reader(struct reader *reader)
{
    ARRAY_FREE(remote_of(reader)->fetched);
    process_free(&reader->process);
    free(reader);
}

void describe_reader(const struct reader *reader)
{
    pack_number(&member.letter, (uintptr_t)reader);
    pack_process(&member.letter, &reader->process);
}

struct remote_reader *remote_reader_new(struct unpack *letter)
{
    struct remote_reader *remote = calloc(1, sizeof *remote);

    if (!check_memory(remote))
        return NULL;
    remote->reader =
        (struct reader){.read = read_events, .rewind = start_over, .close = close_reader};
    remote_reader_renew(remote, letter);
    return remote;
}

void remote_reader_renew(struct remote_reader *remote, struct unpack *letter)
{
    remote->holder = letter->sender;
    remote->address = unpack_number(letter);
    unpack_process(letter, &remote->reader.process);
    start_over(&remote->reader);
}

void reply_with_rank(const struct reader *reader)
{
    PACK(&member.letter, reader->process.rank);
    describe_reader(reader);
    reply();
}

static int compare_with_rank(const void *rank, const void *input)
{
    return COMPARE(*(const int32_t *)rank,
                   ((const struct input_rank *)input)->reader->process.rank);
}

void renew_rank(void *inputs, struct unpack *letter)
{
    const struct inputs *all = inputs;
    int32_t rank;

    UNPACK(letter, rank);
    const struct input_rank *found =
        bsearch(&rank, all->ranks.items, all->ranks.count, sizeof *found, compare_with_rank);
    if (found)
        remote_reader_renew(remote_of(found->reader), letter);
}
