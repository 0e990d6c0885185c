#include "spool/reader/checkpoint.h"

#include "spool/reader/reader_state.h"
#include "spool/reader/spool_reader.h"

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

static void pass_request(struct transfer *transfer, struct call_decoder *decoder,
                         struct request state)
{
    struct requests *requests = &decoder->requests;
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
        posted_add(&decoder->posted, requests, request, state.post_order, (struct ending){0});
    if (state.is_cancelled)
        posted_cancel(&decoder->posted, requests, request);
}

/* Those that share a handle go oldest first, which restores them in the same order. */
static void pass_requests(struct transfer *transfer, struct call_decoder *decoder)
{
    const struct requests *requests = &decoder->requests;
    const struct map *handles = &requests->newest_by_handle;
    ARRAY(struct request) newest_first = {0};

    for (size_t i = 0; transfer->saved && i < handles->capacity; i++)
        for (uint64_t at = handles->entries[i].used ? handles->entries[i].value : 0; at;
             at = requests->pool.items[at].older)
            transfer->out_of_memory |= !ARRAY_PUSH(newest_first, requests->pool.items[at]);
    for (size_t i = pass_count(transfer, newest_first.count); i-- && !transfer->is_invalid;)
        pass_request(transfer, decoder,
                     i < newest_first.count ? newest_first.items[i] : (struct request){0});
    ARRAY_FREE(newest_first);
}

/* Members tell the rounds of a persistent collective apart by counting them from its making. */
static void pass_collective_rounds(struct transfer *transfer, struct requests *requests)
{
    size_t count = 0, at = 0;

    for (size_t i = 0; i < requests->pool.count; i++)
        count += requests->pool.items[i].role == ROLE_COLLECTIVE_PLAN;
    for (count = pass_count(transfer, count); count && !transfer->is_invalid; count--) {
        while (transfer->saved && requests->pool.items[at].role != ROLE_COLLECTIVE_PLAN)
            at++;
        struct request state = transfer->saved ? requests->pool.items[at++] : (struct request){0};
        struct handle_record handle = {wide_from(state.handle), state.serial};

        pass_handle(transfer, &handle);
        PASS(transfer, state.site);
        PASS(transfer, state.rounds);
        struct request *request = requests_find(requests, &handle);
        if (request && request->serial == handle.serial) {
            request->site = state.site;
            request->rounds = state.rounds;
        }
    }
}

static void pass_map(struct transfer *transfer, struct map *map)
{
    size_t count = pass_count(transfer, map->count);

    for (size_t i = 0; transfer->saved && i < map->capacity; i++) {
        if (map->entries[i].used) {
            pass(transfer, map->entries[i].key);
            pass(transfer, map->entries[i].value);
        }
    }
    transfer->out_of_memory |= !map_reserve(map, count);
    for (; !transfer->saved && count && !transfer->out_of_memory; count--) {
        uint64_t *value = map_insert(map, pass(transfer, 0));
        transfer->out_of_memory = !value;
        if (value)
            *value = pass(transfer, 0);
    }
}

static void pass_holes(struct transfer *transfer, struct ordered_sets *holes)
{
    const struct map *channels = &holes->root_by_name;
    struct set_member hole = {0};
    size_t count = 0;

    for (size_t i = 0; i < channels->capacity; i++)
        count += channels->entries[i].used ? ordered_set_size(holes, channels->entries[i].key) : 0;
    count = pass_count(transfer, count);
    for (size_t i = 0; transfer->saved && i < channels->capacity; i++) {
        uint64_t channel = channels->entries[i].key;
        for (size_t at = 0; channels->entries[i].used && ordered_set_at(holes, channel, at, &hole);
             at++) {
            pass(transfer, channel);
            pass(transfer, hole.order);
        }
    }
    for (; !transfer->saved && count; count--) {
        uint64_t channel = pass(transfer, 0);
        hole.order = pass(transfer, 0);
        transfer->out_of_memory |= !ordered_set_add(holes, channel, hole);
    }
}

static void pass_all(struct transfer *transfer, struct spool_reader *self)
{
    PASS(transfer, self->decoder.order_is_lost);
    PASS(transfer, self->decoder.post_order);
    pass_threads(transfer, self);
    pass_positions(transfer, self);
    pass_open_slices(transfer, self);
    pass_requests(transfer, &self->decoder);
    pass_map(transfer, &self->numbering.next_by_channel);
    pass_holes(transfer, &self->numbering.holes);
    /* A checkpoint of release 0.1.0 ends here. */
    if (!transfer->saved && transfer->at == transfer->end)
        return;
    pass_map(transfer, &self->decoder.posted.doubts);
    pass_map(transfer, &self->decoder.doubted_sends);
    pass_collective_rounds(transfer, &self->decoder.requests);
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
