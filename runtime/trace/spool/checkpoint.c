#include "trace/spool/checkpoint.h"

#include "trace/spool/reader_state.h"
#include "trace/spool/spool_reader.h"

#include <errno.h>

/* One function per part both saves and restores it, so that the two cannot disagree. */
struct transfer {
    number_list *saved; /* NULL when restoring */
    const uint64_t *at, *end;
    bool is_invalid;
    bool out_of_memory;
};

typedef ARRAY(struct event) event_list;

static uint64_t pass(struct transfer *transfer, uint64_t value)
{
    if (transfer->saved) {
        transfer->out_of_memory |= !ARRAY_PUSH(*transfer->saved, value);
        return value;
    }
    transfer->is_invalid |= transfer->at == transfer->end;
    return transfer->is_invalid ? 0 : *transfer->at++;
}

#define PASS(transfer, field) ((field) = (__typeof__(field))pass(transfer, (uint64_t)(field)))

static uint64_t pass_below(struct transfer *transfer, uint64_t value, uint64_t limit)
{
    value = pass(transfer, value);
    transfer->is_invalid |= value >= limit;
    return transfer->is_invalid ? 0 : value;
}

static size_t pass_count(struct transfer *transfer, size_t count)
{
    return pass_below(transfer, count,
                      transfer->saved ? SIZE_MAX : (size_t)(transfer->end - transfer->at));
}

static void pass_handle(struct transfer *transfer, struct handle_record *handle)
{
    handle->handle = wide_from(pass(transfer, wide_value(handle->handle)));
    PASS(transfer, handle->serial);
}

static void pass_call(struct transfer *transfer, struct open_call *call)
{
    PASS(transfer, call->site);
    PASS(transfer, call->role);
    PASS(transfer, call->entry.comm);
    PASS(transfer, call->entry.peer);
    PASS(transfer, call->entry.tag);
    PASS(transfer, call->entry.source);
    PASS(transfer, call->entry.source_tag);
    PASS(transfer, call->post_order);
    pass_handle(transfer, &call->message);
}

static void pass_threads(struct transfer *transfer, struct spool_reader *self)
{
    size_t known = self->reader.process.threads.count, count = 0, thread = 0;

    for (size_t i = 0; i < known; i++)
        count += self->threads[i].spans || self->threads[i].calls;
    for (count = pass_count(transfer, count); count; count--, thread++) {
        while (transfer->saved && !self->threads[thread].spans && !self->threads[thread].calls)
            thread++;
        struct nesting *nesting = &self->threads[pass_below(transfer, thread, known)];
        nesting->spans = (uint32_t)pass_below(transfer, nesting->spans, SPAN_DEPTH_LIMIT + 1);
        PASS(transfer, nesting->spans_too_deep);
        nesting->calls = (uint32_t)pass_below(transfer, nesting->calls, CALL_DEPTH_LIMIT + 1);
        for (uint32_t i = nesting->calls, limit = nesting->spans; i--;) {
            limit = (uint32_t)pass_below(transfer, nesting->open[i].spans_outside, limit + 1);
            nesting->open[i].spans_outside = limit;
            pass_call(transfer, &nesting->open[i].call);
        }
    }
}

static void pass_positions(struct transfer *transfer, struct spool_reader *self)
{
    const struct spool_file *file = &self->file;

    for (size_t i = pass_count(transfer, file->threads.count); i-- && !transfer->is_invalid;) {
        struct chunk_header last = {0};

        if (transfer->saved)
            last = file->chunks.items[file->threads.items[i].end - 1].header;
        size_t thread = pass_below(transfer, last.thread, self->reader.process.threads.count);
        self->threads[thread].checkpoint_position =
            pass(transfer, record_position(last.sequence, last.used));
    }
}

static void pass_open_slices(struct transfer *transfer, struct spool_reader *self)
{
    size_t count = pass_count(transfer, self->reopened.count);

    self->reopened.count = transfer->saved ? count : 0;
    transfer->out_of_memory |= !ARRAY_EXTEND(self->reopened, count);
    for (size_t i = 0; i < self->reopened.count; i++) {
        struct event *begin = &self->reopened.items[i];
        begin->thread =
            (uint32_t)pass_below(transfer, begin->thread, self->reader.process.threads.count);
        PASS(transfer, begin->site);
        begin->flags = pass(transfer, begin->flags != 0) ? EVENT_IS_MPI_TIME : 0;
    }
}

static void pass_request(struct transfer *transfer, struct requests *requests, struct request state)
{
    struct handle_record handle = {wide_from(state.handle), state.serial};

    pass_handle(transfer, &handle);
    PASS(transfer, state.envelope.comm);
    PASS(transfer, state.envelope.peer);
    PASS(transfer, state.envelope.tag);
    PASS(transfer, state.envelope.partitioned);
    PASS(transfer, state.bytes);
    PASS(transfer, state.role);
    PASS(transfer, state.persistent);
    PASS(transfer, state.active);
    PASS(transfer, state.has_no_status);
    PASS(transfer, state.is_ambiguous);
    PASS(transfer, state.post_order);
    PASS(transfer, state.is_cancelled);

    struct request *request = transfer->saved ? NULL : requests_add(requests, &handle);
    if (!request)
        return;
    memcpy(request, &state, offsetof(struct request, outcome));
    if (state.post_order)
        requests_post(requests, request, state.post_order);
    if (state.is_cancelled)
        requests_cancel(requests, request);
}

/* Those that share a handle go oldest first, which restores them in the same order. */
static void pass_requests(struct transfer *transfer, struct requests *requests)
{
    const struct map *handles = &requests->newest_by_handle;
    ARRAY(struct request) newest_first = {0};

    for (size_t i = 0; transfer->saved && i < handles->capacity; i++)
        for (uint64_t at = handles->entries[i].used ? handles->entries[i].value : 0; at;
             at = requests->pool.items[at].older)
            transfer->out_of_memory |= !ARRAY_PUSH(newest_first, requests->pool.items[at]);
    for (size_t i = pass_count(transfer, newest_first.count); i-- && !transfer->is_invalid;)
        pass_request(transfer, requests,
                     i < newest_first.count ? newest_first.items[i] : (struct request){0});
    ARRAY_FREE(newest_first);
}

static void pass_numbering(struct transfer *transfer, struct numbering *numbering)
{
    struct map *channels = &numbering->next_by_channel;
    size_t count = pass_count(transfer, channels->count);

    for (size_t i = 0; transfer->saved && i < channels->capacity; i++) {
        if (channels->entries[i].used) {
            pass(transfer, channels->entries[i].key);
            pass(transfer, channels->entries[i].value);
        }
    }
    transfer->out_of_memory |= !map_reserve(channels, count);
    for (; !transfer->saved && count && !transfer->out_of_memory; count--) {
        uint64_t *next = map_insert(channels, pass(transfer, 0));
        transfer->out_of_memory = !next;
        if (next)
            *next = pass(transfer, 0);
    }
    count = pass_count(transfer, numbering->holes.count);
    transfer->out_of_memory |= !ARRAY_EXTEND(numbering->holes, count);
    for (size_t i = 0; i < numbering->holes.count; i++) {
        PASS(transfer, numbering->holes.items[i].channel);
        PASS(transfer, numbering->holes.items[i].number);
    }
}

static void pass_all(struct transfer *transfer, struct spool_reader *self)
{
    PASS(transfer, self->decoder.order_is_lost);
    PASS(transfer, self->decoder.post_order);
    pass_threads(transfer, self);
    pass_positions(transfer, self);
    pass_open_slices(transfer, self);
    pass_requests(transfer, &self->decoder.requests);
    pass_numbering(transfer, &self->numbering);
}

void checkpoint_restore(struct spool_reader *self)
{
    const struct process *process = &self->reader.process;
    const uint64_t *numbers = self->file.checkpoint.items;
    struct transfer transfer = {.at = numbers,
                                .end = numbers ? numbers + self->file.checkpoint.count : NULL};

    pass_all(&transfer, self);
    self->reader.out_of_memory |= transfer.out_of_memory;
    if (transfer.is_invalid) {
        for (size_t i = 0; i < process->threads.count; i++)
            self->threads[i] = (struct nesting){.checkpoint_position = UINT64_MAX};
        self->reopened.count = 0;
    }
    /* A thread's first chunk may be among the damaged, and no gap would show that. */
    self->decoder.order_is_lost |=
        transfer.is_invalid || process->damaged_blocks > process->is_cut_short;
}

/* Leaves the begins of the slices that are still open in `reopened`. */
static bool read_to_the_end(struct spool_reader *self)
{
    struct reader *reader = &self->reader;
    size_t thread_count = reader->process.threads.count;
    event_list *stacks = calloc(thread_count + 1, sizeof *stacks);
    struct event events[32];
    bool has_memory = stacks;

    for (size_t count; has_memory && (count = reader->read(reader, events, COUNT_OF(events)));) {
        for (const struct event *event = events; event < events + count; event++) {
            event_list *stack = &stacks[event->thread];
            if (event->kind == EVENT_BEGIN)
                has_memory &= ARRAY_PUSH(*stack, *event);
            else if (event->kind == EVENT_END && stack->count)
                stack->count--;
        }
    }
    self->reopened.count = 0;
    for (size_t thread = 0; stacks && thread < thread_count; thread++) {
        for (size_t i = 0; i < stacks[thread].count; i++)
            has_memory &= ARRAY_PUSH(self->reopened, stacks[thread].items[i]);
        ARRAY_FREE(stacks[thread]);
    }
    free(stacks);
    return has_memory && !reader->out_of_memory;
}

bool checkpoint_make(int fd, uint64_t ticks, number_list *numbers)
{
    static char error[ERROR_SIZE];
    struct spool_reader *self = (struct spool_reader *)spool_reader_open_as_owner(fd, error);
    struct transfer transfer = {.saved = numbers, .out_of_memory = true};

    if (self) {
        self->reader.process.until_ticks = ticks + 1;
        self->reader.process.numbers_messages = true;
        self->leaves_threads_open = true;
        transfer.out_of_memory = !read_to_the_end(self);
        pass_all(&transfer, self);
        self->reader.close(&self->reader);
    }
    errno = ENOMEM;
    return !transfer.out_of_memory;
}
