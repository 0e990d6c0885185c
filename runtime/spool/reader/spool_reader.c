/* Keeps each thread's spans and calls properly nested, whatever the records say. */
#include "spool/reader/spool_reader.h"

#include "spool/reader/checkpoint.h"
#include "spool/reader/file_calls.h"
#include "spool/reader/own_records.h"

#include <stdio.h>

/* NULL if none is open. */
static const struct open_call *innermost_call(const struct nesting *nesting)
{
    return nesting->calls ? &nesting->open[nesting->calls - 1].call : NULL;
}

static bool innermost_is_call(const struct nesting *nesting)
{
    return nesting->calls && nesting->open[nesting->calls - 1].spans_outside == nesting->spans;
}

ALWAYS_INLINE struct event *end_span(struct spool_reader *self, struct nesting *nesting)
{
    struct event *end = decoder_emit(&self->decoder, EVENT_END);
    struct span_arguments *arguments = UNLIKELY(self->has_arguments)
                                           ? innermost_arguments(notes_of(self, nesting), nesting)
                                           : NULL;

    if (arguments) {
        note_decoder_attach(&self->notes, end, details_in(&arguments->details));
        ARRAY_FREE(arguments->details);
        notes_of(self, nesting)->open.count--;
    }
    nesting->spans--;
    return end;
}

ALWAYS_INLINE void enter_call(struct spool_reader *self, struct nesting *nesting,
                              const struct record *record)
{
    struct call_decoder *decoder = &self->decoder;
    struct open_call *call = &nesting->open[nesting->calls].call;

    nesting->open[nesting->calls++].spans_outside = nesting->spans;
    call_enter(decoder, call, record);
    if (UNLIKELY(nesting->was_left_by_error))
        nesting->was_left_by_error = call->role == ROLE_PLAIN || call->role == ROLE_LIFETIME;
    if (call->site != HIDDEN_SITE)
        off_cpu_enter_call(decoder, &nesting->off_cpu);
    if (UNLIKELY(call->entry.partners))
        partners_queue(&self->partners, decoder, call, decoder->thread);
}

/* `record` is NULL for a call that was never left. */
ALWAYS_INLINE void end_call(struct spool_reader *self, struct nesting *nesting,
                            const struct record *record)
{
    struct open_call *call = &nesting->open[--nesting->calls].call;

    if (UNLIKELY(record && record->kind == RECORD_FAIL) && call->role != ROLE_PLAIN &&
        process_meaning(&self->reader.process, call->site).library == LIBRARY_TORCH) {
        nesting->was_left_by_error = true;
        nesting->failed_call = *call;
    }
    if (record)
        call_leave(&self->decoder, call, record);
    else
        call_abandon(&self->decoder, call);
    const struct definitions *definitions = &self->file.definitions;

    if (UNLIKELY(definitions->code.stacks_of_sites.count || definitions->paths.of_comms.count)) {
        const char *path =
            file_path_of_comm(&definitions->paths, nesting->opened_file ?: call->entry.comm);

        nesting->opened_file = 0;
        if (call->site != HIDDEN_SITE)
            note_decoder_describe_call(&self->notes, self->decoder.next - 1, call->site, path);
    }
}

static void abandon_innermost(struct spool_reader *self, struct nesting *nesting)
{
    if (innermost_is_call(nesting))
        end_call(self, nesting, NULL);
    else
        end_span(self, nesting)->flags |= EVENT_UNFINISHED;
}

/* Whether something that is still open must end before this record can apply. An exception or a
 * longjmp out of an error handler leaves a call without its leave record. */
static bool is_obstructed(const struct nesting *nesting, uint32_t kind)
{
    const struct open_call *call = innermost_call(nesting);

    switch (kind) {
    case RECORD_GAP:
        return nesting->spans || call;
    case RECORD_END:
        return innermost_is_call(nesting) && nesting->spans && call->role != ROLE_LIFETIME;
    case RECORD_ENTER:
    case RECORD_POLLS:
        return call && (call->role != ROLE_LIFETIME || nesting->calls == CALL_DEPTH_LIMIT);
    case RECORD_LEAVE:
    case RECORD_FAIL:
        return call && !innermost_is_call(nesting);
    default:
        return false;
    }
}

static int64_t duration_ns(const struct spool_reader *self, double ticks)
{
    return (int64_t)MIN(ticks * self->ns_per_tick, 0x1p50);
}

/* The calls after the last timed one are taken to be as quick as those before, as far as there is
 * room before the next record. Runs of different functions are laid end to end. */
static void decode_polls(struct spool_reader *self, struct nesting *nesting,
                         const struct record *record)
{
    struct polls_record polls;
    uint64_t start = MAX(record->ticks, nesting->polls_end_ticks);

    record_payload(record, &polls, sizeof polls);
    nesting->polled[nesting->poll_runs++ % POLL_RUNS_KEPT] = polls.polled;
    const struct record *following = cursor_advance(&self->cursor);
    double ticks = (double)wide_value(polls.estimated_ticks);
    if (following && following->kind != RECORD_POLLS) {
        ticks *= (double)polls.calls / MAX(polls.observed_calls, 1);
        ticks = MIN(ticks, (double)(MAX(following->ticks, start) - start));
    }
    ticks = MIN(ticks, 0x1p50);
    nesting->polls_end_ticks = start + (uint64_t)ticks;

    struct event *event = decoder_emit(&self->decoder, EVENT_POLLS);
    event->site = polls.site;
    event->calls = polls.calls;
    event->estimated_ns = duration_ns(self, ticks);
    event->observed_ns = duration_ns(self, (double)wide_value(polls.observed_ticks));
}

ALWAYS_INLINE void decode_span(struct spool_reader *self, struct nesting *nesting,
                               const struct record *record)
{
    if (record->kind == RECORD_BEGIN && nesting->spans == SPAN_DEPTH_LIMIT) {
        nesting->spans_too_deep++;
        self->spans_dropped++;
        self->reader.process.dropped++;
    } else if (record->kind == RECORD_BEGIN) {
        nesting->spans++;
        decoder_emit(&self->decoder, EVENT_BEGIN)->site = record->site;
    } else if (nesting->spans_too_deep) {
        nesting->spans_too_deep--;
    } else if (nesting->spans && !innermost_is_call(nesting)) {
        end_span(self, nesting);
    }
}

static void decode(struct spool_reader *self, struct nesting *nesting, const struct record *record)
{
    struct call_decoder *decoder = &self->decoder;

    switch (record->kind) {
    case RECORD_BEGIN:
    case RECORD_END:
        decode_span(self, nesting, record);
        break;
    case RECORD_POLLS:
        decode_polls(self, nesting, record);
        nesting->off_cpu.current = OFF_CPU_AMONG_POLLS;
        return;
    case RECORD_OFF_CPU:
        off_cpu_take(decoder, &nesting->off_cpu, innermost_call(nesting), record,
                     duration_ns(self, (double)(self->latest_ticks - self->file.checkpoint_ticks)));
        break;
    case RECORD_NOTE:
        decode_note(self, nesting, record);
        break;
    case RECORD_FILE_CALLS:
        file_calls_begin(self, record);
        return;
    case RECORD_SECOND_HALF:
        file_calls_end(self, record);
        break;
    case RECORD_FILE_OPENED:
        nesting->opened_file = nesting->calls ? record->site : 0;
        break;
    case RECORD_GAP:
        decoder->order_is_lost = true;
        notes_of(self, nesting)->spans_drained = 0;
        break;
    case RECORD_ENTER:
        enter_call(self, nesting, record);
        return;
    case RECORD_LEAVE:
    case RECORD_FAIL:
        if (!nesting->calls)
            break;
        end_call(self, nesting, record);
        return;
    default:
        if (!nesting->calls)
            break;
        call_detail(decoder, &nesting->open[nesting->calls - 1].call, record);
        return;
    }
    cursor_advance(&self->cursor);
}

ALWAYS_INLINE void set_time(struct spool_reader *self, uint64_t ticks, uint32_t thread)
{
    self->latest_ticks = ticks;
    self->decoder.time_ns = calibrated_ns(&self->calibration, self->ns_per_tick, ticks);
    self->decoder.thread = thread;
}

ALWAYS_INLINE bool has_room(const struct spool_reader *self, const struct event *full)
{
    return self->decoder.next < full && note_decoder_has_room(&self->notes);
}

/* Whatever is open at the end lasts until the last sign of life of the process, or of the job. */
static void close_threads(struct spool_reader *self, const struct event *full)
{
    const struct process *process = &self->reader.process;
    struct call_decoder *decoder = &self->decoder;

    while (self->threads_closed < process->threads.count && has_room(self, full)) {
        struct nesting *nesting = &self->threads[self->threads_closed];
        const struct open_call *call = innermost_call(nesting);
        set_time(self, MAX(self->latest_ticks, process->last_ticks),
                 (uint32_t)self->threads_closed);
        if (process->open_until_ns && !self->is_summing)
            decoder->time_ns = MAX(decoder->time_ns, process->open_until_ns);

        if (!self->awaited_step) {
            self->awaited_step = 1;
            self->awaited.count = 0;
            if (!process->finished)
                awaited_find(&self->awaited, decoder,
                             nesting->was_left_by_error ? &nesting->failed_call : call,
                             nesting->polled, MIN(nesting->poll_runs, POLL_RUNS_KEPT));
        } else if (self->awaited_step <= self->awaited.count) {
            *decoder->next++ = self->awaited.items[self->awaited_step++ - 1];
        } else if (nesting->spans || call) {
            abandon_innermost(self, nesting);
        } else {
            self->threads_closed++;
            self->awaited_step = 0;
        }
    }
}

/* A thread that is in no call has nothing that could obstruct its spans. */
static void decode_spans(struct spool_reader *self, struct nesting *nesting,
                         const struct record *record, const struct event *full,
                         uint64_t last_wanted_ticks)
{
    for (;;) {
        decode_span(self, nesting, record);
        if (!cursor_advance_to_span(&self->cursor)) {
            cursor_advance(&self->cursor);
            return;
        }
        if (!has_room(self, full) || record->ticks > last_wanted_ticks)
            return;
        set_time(self, record->ticks, record->thread);
    }
}

/* A thread may have read the clock before the checkpoint's time, and written only afterwards. */
ALWAYS_INLINE bool is_in_checkpoint(const struct spool_reader *self, const struct record *record)
{
    return record->ticks <= self->file.checkpoint_ticks && record->kind != RECORD_GAP &&
           cursor_position(&self->cursor) <= self->threads[record->thread].checkpoint_position;
}

static void reopen_next(struct spool_reader *self)
{
    struct call_decoder *decoder = &self->decoder;

    *decoder->next = self->reopened.items[self->reopened_count++];
    set_time(self,
             self->reopens_at_true_times && decoder->next->time_ns
                 ? (uint64_t)decoder->next->time_ns
                 : self->file.checkpoint_ticks,
             0);
    decoder->next++->time_ns = decoder->time_ns;
    if (self->reopened_count < self->reopened.count)
        return;
    for (uint32_t thread = 0; thread < self->reader.process.threads.count; thread++)
        if (self->threads[thread].calls)
            partners_queue(&self->partners, decoder, innermost_call(&self->threads[thread]),
                           thread);
}

/* For a spool that has wrapped, stopped or been drained. Sets the time, unless it passes over the
 * record. */
static bool passes_over(struct spool_reader *self, const struct record *record)
{
    if (is_in_checkpoint(self, record))
        return true;
    struct nesting *nesting = &self->threads[record->thread];

    set_time(self, MAX(record->ticks, self->file.checkpoint_ticks), record->thread);
    self->decoder.order_is_lost |= record->ticks > (self->reader.process.stop_ticks ?: UINT64_MAX);
    nesting->poll_runs = record->kind == RECORD_POLLS ? nesting->poll_runs : 0;
    return own_events_mark_covers(&self->file.own, record->thread, record->ticks) &&
           record->kind != RECORD_GAP && was_drained(self, nesting, record);
}

static void decode_records(struct spool_reader *self, const struct event *full)
{
    struct call_decoder *decoder = &self->decoder;
    uint64_t last_wanted_ticks = self->reader.process.until_ticks - 1;
    bool is_whole = !self->file.checkpoint_ticks && !self->reader.process.stop_ticks &&
                    !self->file.own.marks.count;

    size_t passes_left = self->keeps_reads_short ? RING_WORDS : SIZE_MAX;

    while (!self->is_summing && self->reopened_count < self->reopened.count && decoder->next < full)
        reopen_next(self);
    while (has_room(self, full)) {
        if (UNLIKELY(self->partners.events.count)) {
            partners_emit_next(&self->partners, decoder);
            continue;
        }
        const struct record *record = cursor_record(&self->cursor);
        if (UNLIKELY(!record || record->ticks > last_wanted_ticks)) {
            if (!self->leaves_threads_open)
                close_threads(self, full);
            return;
        }
        struct nesting *nesting = &self->threads[record->thread];

        if (LIKELY(is_whole)) {
            set_time(self, record->ticks, record->thread);
            nesting->poll_runs = record->kind == RECORD_POLLS ? nesting->poll_runs : 0;
        } else if (passes_over(self, record)) {
            cursor_advance(&self->cursor);
            if ((self->has_more = !--passes_left))
                return;
            continue;
        }
        if (record->kind == RECORD_ENTER && !nesting->calls)
            enter_call(self, nesting, record);
        else if (record->kind == RECORD_LEAVE && innermost_is_call(nesting))
            end_call(self, nesting, record);
        else if ((record->kind == RECORD_BEGIN || record->kind == RECORD_END) && !nesting->calls &&
                 !own_events_mark_covers(&self->file.own, record->thread, record->ticks))
            decode_spans(self, nesting, record, full, last_wanted_ticks);
        else if (UNLIKELY(is_obstructed(nesting, record->kind)))
            abandon_innermost(self, nesting);
        else
            decode(self, nesting, record);
    }
}

/* Returns the end of the events that are left. */
static struct event *number_messages(struct spool_reader *self, struct event *event,
                                     const struct event *end)
{
    const struct process *process = &self->reader.process;
    struct event *kept = event;

    for (; event < end; event++) {
        if (event->kind == EVENT_SEND || event->kind == EVENT_RECEIVE) {
            self->reader.out_of_memory |= !numbering_apply(&self->numbering, process, event);
            if (event->time_ns < process->messages_from_ns && !self->is_summing)
                continue;
            self->decoder.unlinked_messages += !(event->flags & EVENT_NUMBERED);
            if (!(event->flags & EVENT_NUMBERED))
                continue;
        }
        *kept++ = *event;
    }
    return kept;
}

static size_t read_events(struct reader *reader, struct event *events, size_t room)
{
    struct spool_reader *self = (struct spool_reader *)reader;
    struct call_decoder *decoder = &self->decoder;
    struct event *end = events;

    self->calibration = self->is_summing ? (struct calibration){0} : reader->process.calibration;
    self->ns_per_tick = calibration_ns_per_tick(&self->calibration);
    self->has_more = false;
    do {
        decoder->next = events;
        self->notes.used = 0;
        decode_records(self, events + room - (READER_LEAST_ROOM - 1));
        end = reader->process.numbers_messages ? number_messages(self, events, decoder->next)
                                               : decoder->next;
    } while (end == events && decoder->next != events);
    reader->process.unlinked_messages = decoder->unlinked_messages;
    reader->out_of_memory |= self->file.out_of_memory || self->cursor.out_of_memory ||
                             decoder->out_of_memory || decoder->requests.out_of_memory ||
                             decoder->posted.out_of_memory || self->notes.out_of_memory;
    return (size_t)(end - events);
}

static void start_over(struct reader *reader)
{
    struct spool_reader *self = (struct spool_reader *)reader;

    cursor_free(&self->cursor);
    cursor_start(&self->cursor, &self->file);
    call_decoder_free(&self->decoder);
    self->decoder = (struct call_decoder){.process = &reader->process, .cursor = &self->cursor};
    memset(self->threads, 0, reader->process.threads.count * sizeof *self->threads);
    self->threads_closed = self->awaited_step = self->reopened.count = self->reopened_count = 0;
    self->partners.events.count = self->partners.emitted = 0;
    numbering_free(&self->numbering);
    summing_free(&self->summing);
    forget_notes(self);
    self->latest_ticks = 0;
    reader->process.dropped -= self->spans_dropped;
    self->spans_dropped = 0;
    if (self->file.checkpoint_ticks)
        checkpoint_restore(self);
}

static void close_reader(struct reader *reader)
{
    struct spool_reader *self = (struct spool_reader *)reader;

    cursor_free(&self->cursor);
    call_decoder_free(&self->decoder);
    forget_notes(self);
    spool_file_close(&self->file);
    process_free(&reader->process);
    numbering_free(&self->numbering);
    summing_free(&self->summing);
    earlier_traffic_free(&self->earlier);
    ARRAY_FREE(self->reopened);
    ARRAY_FREE(self->awaited);
    ARRAY_FREE(self->partners.events);
    free(self->thread_notes);
    free(self->threads);
    free(self);
}

struct reader *spool_reader_open_as_owner(int fd, char error[ERROR_SIZE])
{
    struct spool_reader *self = calloc(1, sizeof *self);

    snprintf(error, ERROR_SIZE, OUT_OF_MEMORY);
    if (!self)
        return NULL;
    struct reader *reader = &self->reader;
    *reader = (struct reader){.process.rank = UNKNOWN,
                              .read = read_events,
                              .rewind = start_over,
                              .sum_up = spool_sum_up,
                              .close = close_reader};
    if (!spool_file_open(&self->file, fd, &reader->process, error) ||
        !(self->threads = calloc(reader->process.threads.count + 1, sizeof *self->threads)) ||
        !(self->thread_notes =
              calloc(reader->process.threads.count + 1, sizeof *self->thread_notes))) {
        close_reader(reader);
        return NULL;
    }
    self->notes.code = &self->file.definitions.code;
    start_over(reader);
    return reader;
}

bool spool_reader_needs_file(const struct reader *reader)
{
    const struct spool_file *file = &((const struct spool_reader *)reader)->file;

    for (size_t i = 0; i < file->chunks.count; i++)
        if (!file->chunks.items[i].ring_copy)
            return true;
    return file->own.added_offsets.count;
}
