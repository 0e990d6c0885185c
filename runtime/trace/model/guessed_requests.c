#include "trace/model/guessed_requests.h"

#include "base/compiler.h"

#include <string.h>

enum {
    BATCH = 128,
    /* A cancelled request is never completed, and must not slow the search for ever. */
    SEARCH_LIMIT = 256
};

/* Its number is 0 once it is completed. */
struct open_request {
    uint32_t number, comm;
    int32_t peer, tag;
};

/* Oldest first. */
struct open_requests {
    ARRAY(struct open_request) list;
    size_t first;
};

struct guessing_thread {
    ARRAY(struct meaning) open_slices;
    struct open_requests receives;
    bool has_sent; /* in the open call */
    /* The last start of several requests, which does not show its receives; or 0. */
    uint32_t started;
};

struct guessed_requests {
    struct event stored[BATCH];
    size_t stored_count, next_stored;
    ARRAY(struct event) ready; /* what the last stored event became */
    size_t next_ready;
    uint32_t last_number;
    ARRAY(struct guessing_thread) threads;
    bool out_of_memory;
};

static uint32_t new_number(struct guessed_requests *self)
{
    return self->last_number = self->last_number % UINT32_MAX + 1;
}

static void put(struct guessed_requests *self, struct event event)
{
    self->out_of_memory |= !ARRAY_PUSH(self->ready, event);
}

static void add_open(struct guessed_requests *self, struct open_requests *open,
                     struct open_request request)
{
    if (open->first > open->list.count / 2) {
        open->list.count -= open->first;
        memmove(open->list.items, open->list.items + open->first,
                open->list.count * sizeof request);
        open->first = 0;
    }
    self->out_of_memory |= !ARRAY_PUSH(open->list, request);
}

/* Removes the oldest request that suits the event's envelope, and returns its number, or 0. */
static uint32_t take_open(struct open_requests *open, const struct event *event)
{
    struct open_request *list = open->list.items;
    size_t at = open->first;
    uint32_t number = 0;

    for (; !number && at < open->list.count && at < open->first + SEARCH_LIMIT; at++) {
        if (list[at].comm == event->comm && (list[at].peer == event->peer || list[at].peer < 0) &&
            (list[at].tag == event->tag || list[at].tag < 0)) {
            number = list[at].number;
            list[at].number = 0;
        }
    }
    open->first += at == open->first + SEARCH_LIMIT;
    while (open->first < open->list.count && !list[open->first].number)
        open->first++;
    return number;
}

static void end_start(struct guessed_requests *self, struct guessing_thread *thread,
                      struct meaning call, const struct event *end)
{
    bool is_collective = event_is_numbered_collective(end);

    if (!is_collective && call.kind != KIND_RECEIVE && call.kind != KIND_EXCHANGE &&
        (call.kind != KIND_START || (end->comm && thread->has_sent)))
        return;
    struct event start = request_event(end, EVENT_START, new_number(self));
    if (is_collective) {
        start_describe_collective(&start, end, call);
    } else if (end->comm) {
        add_open(self, &thread->receives,
                 (struct open_request){start.request, end->comm, end->peer, end->tag});
    } else {
        thread->started = start.request;
    }
    put(self, start);
}

static void take(struct guessed_requests *self, const struct process *process, struct event event)
{
    struct guessing_thread *thread = &self->threads.items[event.thread];
    size_t depth = thread->open_slices.count;
    struct meaning call = depth ? thread->open_slices.items[depth - 1] : (struct meaning){0};
    bool is_mpi = call.library == LIBRARY_MPI;
    bool starts = is_mpi && (call.kind == KIND_START || call.traits & CALL_IS_NONBLOCKING);
    bool completes = is_mpi && (call.kind == KIND_WAIT || call.kind == KIND_POLL);

    if (event.kind == EVENT_BEGIN) {
        self->out_of_memory |=
            !ARRAY_PUSH(thread->open_slices, process_meaning(process, event.site));
        thread->has_sent = false;
    } else if (event.kind == EVENT_END && depth) {
        thread->open_slices.count--;
        if (starts && !(event.flags & (EVENT_FAILED | EVENT_UNFINISHED)))
            end_start(self, thread, call, &event);
    } else if (event.kind == EVENT_SEND && starts && !(event.flags & EVENT_HIDDEN)) {
        thread->has_sent = true;
    } else if (event.kind == EVENT_RECEIVE && completes && !(event.flags & EVENT_HIDDEN)) {
        event.request = take_open(&thread->receives, &event) ?: thread->started;
    }
    put(self, event);
}

size_t guessed_requests_read(struct guessed_requests **guesses, struct reader *reader,
                             size_t (*read_stored)(struct reader *, struct event *, size_t),
                             struct event *events, size_t room)
{
    struct guessed_requests *self = *guesses = *guesses ?: calloc(1, sizeof *self);
    size_t count = 0;

    if (!self || !ARRAY_EXTEND(self->threads, reader->process.threads.count)) {
        reader->out_of_memory = true;
        return 0;
    }
    while (count < room && !self->out_of_memory) {
        if (self->next_ready < self->ready.count) {
            events[count++] = self->ready.items[self->next_ready++];
        } else if (self->next_stored < self->stored_count) {
            self->next_ready = self->ready.count = 0;
            take(self, &reader->process, self->stored[self->next_stored++]);
        } else {
            /* Reading on would end the life of the details that are handed out. */
            self->next_stored = 0;
            self->stored_count = count ? 0 : read_stored(reader, self->stored, BATCH);
            if (!self->stored_count)
                break;
        }
    }
    reader->out_of_memory |= self->out_of_memory;
    return count;
}

void guessed_requests_free(struct guessed_requests **guesses)
{
    struct guessed_requests *self = *guesses;

    if (!self)
        return;
    for (size_t i = 0; i < self->threads.count; i++) {
        ARRAY_FREE(self->threads.items[i].open_slices);
        ARRAY_FREE(self->threads.items[i].receives.list);
    }
    ARRAY_FREE(self->threads);
    ARRAY_FREE(self->ready);
    free(self);
    *guesses = NULL;
}
