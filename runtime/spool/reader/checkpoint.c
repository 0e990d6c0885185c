#include "spool/reader/checkpoint.h"

#include "spool/reader/reader_state.h"

enum {
    ITEMS_PER_STEP = 2048
};

/* One function per part both saves and restores it, so that the two cannot disagree. */
struct transfer {
    number_list *saved; /* NULL when restoring */
    const uint64_t *at, *end;
    bool is_invalid;
    bool out_of_memory;
};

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

/* A ring may have been copied, and then have grown and been drained. */
static struct chunk_header furthest_chunk(const struct spool_file *file,
                                          const struct chunk_range *range)
{
    const struct chunk *last = &file->chunks.items[range->end - 1];

    return range->end - range->first > 1 && last[-1].header.sequence == last->header.sequence
               ? last[-1].header
               : last->header;
}

static void pass_positions(struct transfer *transfer, struct spool_reader *self)
{
    const struct spool_file *file = &self->file;

    for (size_t i = pass_count(transfer, file->threads.count); i-- && !transfer->is_invalid;) {
        struct chunk_header last = {0};

        if (transfer->saved)
            last = furthest_chunk(file, &file->threads.items[i]);
        size_t thread = pass_below(transfer, last.thread, self->reader.process.threads.count);
        self->threads[thread].checkpoint_position =
            pass(transfer, record_position(last.sequence, last.used));
    }
}

/* Until it is reopened, a begin has its true time in ticks, and the time of its children. */
static bool list_open_slices(struct spool_reader *self)
{
    self->reopened.count = 0;
    for (uint32_t thread = 0; thread < self->summing.open.count; thread++) {
        const slice_stack *stack = &self->summing.open.items[thread];

        for (size_t i = 0; i < stack->count; i++)
            if (!ARRAY_PUSH(self->reopened, (struct event){.time_ns = stack->items[i].begin,
                                                           .bytes = stack->items[i].in_children,
                                                           .thread = thread,
                                                           .site = stack->items[i].site,
                                                           .flags = stack->items[i].is_call}))
                return false;
    }
    return true;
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

static void save_entries(struct transfer *transfer, const struct map *map, size_t first, size_t end)
{
    for (size_t i = first; i < MIN(end, map->capacity); i++) {
        if (map->entries[i].used) {
            pass(transfer, map->entries[i].key);
            pass(transfer, map->entries[i].value);
        }
    }
}

static void pass_map(struct transfer *transfer, struct map *map)
{
    size_t count = pass_count(transfer, map->count);

    if (transfer->saved)
        save_entries(transfer, map, 0, map->capacity);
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

static int64_t pass_amount(struct transfer *transfer, int64_t value)
{
    return (int64_t)pass_below(transfer, (uint64_t)value, (UINT64_C(1) << 60) + 1);
}

#define PASS_AMOUNT(transfer, field) ((field) = pass_amount(transfer, field))

static void pass_slice_times(struct transfer *transfer, struct spool_reader *self)
{
    struct summing *summing = &self->summing;

    for (size_t i = 0; i < self->reopened.count; i++) {
        struct event *begin = &self->reopened.items[i];
        struct summed_slice slice = {PASS_AMOUNT(transfer, begin->time_ns), 0, begin->site,
                                     begin->flags};

        slice.in_children = pass_amount(transfer, begin->bytes);
        if (transfer->saved)
            continue;
        summing->open_calls += slice.is_call;
        transfer->out_of_memory |= !ARRAY_EXTEND(summing->open, (size_t)begin->thread + 1) ||
                                   !ARRAY_PUSH(summing->open.items[begin->thread], slice);
    }
}

static void pass_awaited(struct transfer *transfer, struct spool_reader *self)
{
    for (size_t thread = 0; thread < self->reader.process.threads.count; thread++) {
        for (uint32_t i = 0; i < self->threads[thread].calls; i++) {
            struct open_call *call = &self->threads[thread].open[i].call;

            PASS(transfer, call->awaits_many);
            call->awaited_count =
                (uint32_t)pass_below(transfer, call->awaited_count, AWAITED_LIMIT + 1);
            for (uint32_t k = 0; k < MAX(call->awaited_count, call->awaits_many); k++)
                pass_handle(transfer, &call->awaited[k]);
        }
    }
}

static void pass_collectives(struct transfer *transfer, last_collective_list *collectives)
{
    size_t count = pass_count(transfer, collectives->count);

    transfer->out_of_memory |= !ARRAY_EXTEND(*collectives, count);
    for (size_t i = 0; i < collectives->count; i++) {
        PASS(transfer, collectives->items[i].site);
        PASS(transfer, collectives->items[i].ordinal);
    }
}

static void pass_history(struct transfer *transfer, struct summing *summing)
{
    struct call_history *history = &summing->sums.history;

    PASS(transfer, summing->has_ended);
    PASS(transfer, summing->sums.lacks_start);
    PASS_AMOUNT(transfer, summing->in_calls_since);
    PASS_AMOUNT(transfer, history->start);
    PASS_AMOUNT(transfer, history->end);
    history->column = (int64_t)pass_below(transfer, (uint64_t)history->column, UINT64_C(1) << 55);
    transfer->is_invalid |= (history->column & (history->column - 1)) != 0;
    for (size_t i = 0; i < HISTORY_COLUMNS; i++)
        history->in_calls[i] = MIN(pass_amount(transfer, history->in_calls[i]), history->column);
}

static void pass_site_sums(struct transfer *transfer, struct site_sums *sums)
{
    int64_t *fields[] = {&sums->slices, &sums->calls, &sums->total, &sums->self,
                         &sums->least,  &sums->most,  &sums->bytes, &sums->has_bytes};

    for (size_t i = 0; i < COUNT_OF(fields); i++)
        PASS_AMOUNT(transfer, *fields[i]);
}

static void pass_opening(struct transfer *transfer, struct spool_reader *self)
{
    PASS(transfer, self->decoder.order_is_lost);
    PASS(transfer, self->decoder.post_order);
    pass_threads(transfer, self);
    pass_positions(transfer, self);
    pass_open_slices(transfer, self);
    pass_requests(transfer, &self->decoder);
}

static void pass_middle(struct transfer *transfer, struct spool_reader *self)
{
    pass_holes(transfer, &self->numbering.holes);
    /* A checkpoint of release 0.1.0 ends here. */
    if (!transfer->saved && transfer->at == transfer->end) {
        self->summing.sums.lacks_start = true;
        return;
    }
    pass_map(transfer, &self->decoder.posted.doubts);
    pass_map(transfer, &self->decoder.doubted_sends);
    pass_collective_rounds(transfer, &self->decoder.requests);
    pass_slice_times(transfer, self);
    pass_awaited(transfer, self);
    pass_collectives(transfer, &self->summing.collectives);
    pass_history(transfer, &self->summing);
}

/* The channels and the sites may be many, so they are saved a few at a time. */
bool checkpoint_save_some(struct spool_reader *self, struct checkpoint_saving *saving)
{
    enum {
        OPENING,
        CHANNELS,
        MIDDLE,
        SITES,
        DONE
    };
    struct transfer transfer = {.saved = &saving->numbers};
    const struct map *channels = &self->numbering.next_by_channel;
    const struct sums *sums = &self->summing.sums;
    size_t first = saving->at, length = 0;

    saving->at += ITEMS_PER_STEP;
    if (saving->part == OPENING) {
        saving->numbers.count = 0;
        transfer.out_of_memory = !list_open_slices(self);
        pass_opening(&transfer, self);
        pass(&transfer, channels->count);
    } else if (saving->part == CHANNELS) {
        save_entries(&transfer, channels, first, saving->at);
        length = channels->capacity;
    } else if (saving->part == MIDDLE) {
        pass_middle(&transfer, self);
    } else {
        length = sums->by_site.count;
        for (size_t site = first; site < MIN(saving->at, length); site++)
            if (sums->by_site.items[site].slices) {
                pass(&transfer, site);
                pass_site_sums(&transfer, &sums->by_site.items[site]);
            }
    }
    if (saving->at >= length) {
        saving->part++;
        saving->at = 0;
    }
    saving->out_of_memory |= transfer.out_of_memory || transfer.is_invalid;
    return saving->part == DONE;
}

static void restore_all(struct transfer *transfer, struct spool_reader *self)
{
    struct sums *sums = &self->summing.sums;

    pass_opening(transfer, self);
    pass_map(transfer, &self->numbering.next_by_channel);
    pass_middle(transfer, self);
    while (transfer->at != transfer->end && !transfer->is_invalid) {
        size_t site = pass(transfer, 0);
        struct site_sums found = {0};

        pass_site_sums(transfer, &found);
        /* The definition may be lost to damage. */
        if (site >= self->reader.process.sites.count)
            continue;
        if (ARRAY_EXTEND(sums->by_site, site + 1))
            sums->by_site.items[site] = found;
        else
            transfer->out_of_memory = true;
    }
}

void checkpoint_restore(struct spool_reader *self)
{
    const struct process *process = &self->reader.process;
    const uint64_t *numbers = self->file.checkpoint.items;
    struct transfer transfer = {.at = numbers,
                                .end = numbers ? numbers + self->file.checkpoint.count : NULL};

    restore_all(&transfer, self);
    self->reader.out_of_memory |= transfer.out_of_memory;
    if (transfer.is_invalid) {
        for (size_t i = 0; i < process->threads.count; i++)
            self->threads[i] = (struct nesting){.checkpoint_position = UINT64_MAX};
        self->reopened.count = 0;
        summing_free(&self->summing);
        self->summing.sums.lacks_start = true;
    }
    /* A thread's first chunk may be among the damaged, and no gap would show that. */
    self->decoder.order_is_lost |=
        transfer.is_invalid || process->damaged_blocks > process->is_cut_short;
}
