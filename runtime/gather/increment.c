#include "gather/increment.h"

#include "gather/increment_writer.h"
#include "spool/reader/reader_state.h"
#include "trace/symbols/spool_names.h"
#include "trace/symbols/symbols.h"

#include <errno.h>
#include <unistd.h>

struct open_span {
    uint64_t ticks;
    uint32_t site;
    details_buffer arguments;
};

struct followed_thread {
    ARRAY(struct open_span) open;
    uint64_t spans_too_deep;
    uint64_t seen_ticks;
    bool has_moved_on; /* since its last mark */
};

struct increment {
    struct process process;
    struct spool_file file;
    struct note_decoder notes;
    ARRAY(struct followed_thread) threads;
    given_tracks tracks;
    size_t added_seen;
    bool file_is_fresh;
    struct increment_writer writer;
};

struct increment *increment_open(int spool_fd)
{
    struct increment *increment = calloc(1, sizeof *increment);
    char error[ERROR_SIZE];

    if (!increment)
        return NULL;
    increment->file_is_fresh = true;
    increment->notes.code = &increment->file.definitions.code;
    if (spool_file_open(&increment->file, spool_fd, &increment->process, error)) {
        increment->notes.code->describe = describe_stack;
        return increment;
    }
    increment_free(increment);
    return NULL;
}

bool increment_is_alive(const struct increment *increment)
{
    return increment->process.is_alive;
}

static int64_t steady_ns_of(const struct increment *increment, uint64_t ticks)
{
    return own_events_steady_of_ticks(
        &increment->file.own, calibration_ns_per_tick(&increment->process.calibration), ticks);
}

static void drop_span(struct followed_thread *thread)
{
    free(thread->open.items[--thread->open.count].arguments.items);
}

static void write_span(struct increment *increment, uint32_t thread, uint64_t end_ticks,
                       uint16_t flags)
{
    const struct followed_thread *followed = &increment->threads.items[thread];
    const struct open_span *span = &followed->open.items[followed->open.count - 1];
    struct event slice[] = {event_at(steady_ns_of(increment, span->ticks), thread, EVENT_BEGIN),
                            event_at(steady_ns_of(increment, end_ticks), thread, EVENT_END)};

    slice[0].site = span->site;
    slice[1].flags = flags;
    event_set_details(&slice[1], details_in(&span->arguments));
    if (process_meaning(&increment->process, span->site).kind != KIND_OWN_WORK)
        increment_writer_add(&increment->writer, slice, COUNT_OF(slice));
}

static void take_note(struct increment *increment, const struct record *record, bool is_new)
{
    const struct own_events *own = &increment->file.own;
    struct event events[NOTE_EVENT_LIMIT];

    increment->notes.used = 0;
    size_t count =
        note_decode(&increment->notes, record, steady_ns_of(increment, record->ticks), events);
    /* An arrow cannot end in a slice that has already been written. */
    if (!is_new || !count || note_type_of(record) == NOTE_ARRIVAL)
        return;
    if (events->kind == EVENT_UNORDERED && events->tag == 'X') {
        events->bytes = own_events_steady_of_given(own, events->bytes);
        events->flow = (uint64_t)own_events_steady_of_given(own, (int64_t)events->flow);
    } else if (events->kind == EVENT_UNORDERED && events->tag == UNORDERED_IN_TICKS) {
        events->tag = 'X';
        events->bytes = steady_ns_of(increment, (uint64_t)events->bytes);
        events->flow = (uint64_t)steady_ns_of(increment, events->flow);
    }
    if (events->kind == EVENT_UNORDERED)
        increment_writer_add_unordered(&increment->writer, *events);
    else
        increment_writer_add(&increment->writer, events, count);
}

static void take(struct increment *increment, const struct record *record)
{
    struct followed_thread *thread = &increment->threads.items[record->thread];
    bool is_new = !own_events_mark_covers(&increment->file.own, record->thread, record->ticks);

    if (record->kind == RECORD_BEGIN && thread->open.count == SPAN_DEPTH_LIMIT) {
        thread->spans_too_deep++;
    } else if (record->kind == RECORD_BEGIN) {
        increment->notes.out_of_memory |=
            !ARRAY_PUSH(thread->open, (struct open_span){record->ticks, record->site, {0}});
    } else if (record->kind == RECORD_END && thread->spans_too_deep) {
        thread->spans_too_deep--;
    } else if (record->kind == RECORD_END && thread->open.count) {
        if (is_new)
            write_span(increment, record->thread, record->ticks, 0);
        drop_span(thread);
    } else if (record->kind == RECORD_NOTE && note_type_of(record) != NOTE_ARGUMENTS) {
        take_note(increment, record, is_new);
    } else if (record->kind == RECORD_NOTE && thread->open.count && !thread->spans_too_deep) {
        note_decoder_add_arguments(&increment->notes, record,
                                   &thread->open.items[thread->open.count - 1].arguments);
    }
}

/* Skips the chunks that have been seen. If a flight recorder has overwritten some that have not,
 * what was open can no longer be told from what is. */
static void resume(struct increment *increment, struct chunk_range *range)
{
    const struct chunk *chunks = increment->file.chunks.items;
    struct followed_thread *thread = &increment->threads.items[chunks[range->first].header.thread];

    while (range->first + 1 < range->end &&
           chunks[range->first + 1].header.base_ticks < thread->seen_ticks)
        range->first++;
    while (increment->process.overwrites_events && thread->open.count &&
           chunks[range->first].header.base_ticks > thread->seen_ticks)
        drop_span(thread);
}

static void take_new_records(struct increment *increment)
{
    uint64_t *seen_before = calloc(increment->threads.count + 1, sizeof *seen_before);
    struct cursor cursor;

    for (size_t i = 0; seen_before && i < increment->threads.count; i++)
        seen_before[i] = increment->threads.items[i].seen_ticks;
    for (size_t i = 0; i < increment->file.threads.count; i++)
        resume(increment, &increment->file.threads.items[i]);
    cursor_start(&cursor, &increment->file);
    for (const struct record *record; seen_before && (record = cursor_record(&cursor));
         cursor_advance(&cursor)) {
        if (record->ticks <= seen_before[record->thread])
            continue;
        take(increment, record);
        increment->threads.items[record->thread].seen_ticks = record->ticks;
        increment->threads.items[record->thread].has_moved_on = true;
    }
    increment->notes.out_of_memory |= !seen_before || cursor.out_of_memory;
    cursor_free(&cursor);
    free(seen_before);
}

static void take_added_events(struct increment *increment)
{
    struct spool_file *file = &increment->file;

    increment->added_seen = MAX(increment->added_seen, file->own.added_drained);
    for (size_t size; increment->added_seen < file->own.added_offsets.count;) {
        errno = 0;
        char *text = spool_file_read_added(file, increment->added_seen++, &size);

        increment->notes.out_of_memory |= !text && errno == ENOMEM;
        if (text)
            increment_writer_add_json(&increment->writer, text, size);
        free(text);
    }
}

static void close_open_spans(struct increment *increment)
{
    for (uint32_t i = 0; i < increment->threads.count; i++) {
        struct followed_thread *thread = &increment->threads.items[i];
        uint64_t ticks = MAX(increment->process.last_ticks, thread->seen_ticks);

        for (; thread->open.count; drop_span(thread))
            write_span(increment, i, ticks += 8, EVENT_UNFINISHED);
    }
}

int increment_write(struct increment *increment, int output_fd, bool describes_process)
{
    const struct process *process = &increment->process;
    const struct own_events *own = &increment->file.own;

    if ((!increment->file_is_fresh && !spool_file_read_on(&increment->file)) ||
        !ARRAY_EXTEND(increment->threads, process->threads.count))
        return ENOMEM;
    increment->file_is_fresh = false;
    increment_writer_start(&increment->writer, process, &increment->tracks, output_fd);
    take_new_records(increment);
    take_added_events(increment);
    if (process->finished || (!process->is_alive && process->system_id != getpid()))
        close_open_spans(increment);
    if (describes_process && own->steady_times.count && process->threads.count) {
        const struct steady_time_block *now = &own->steady_times.items[own->steady_times.count - 1];
        increment_writer_describe(&increment->writer, now->steady_ns, now->wall_ns);
    }
    symbols_close_files();
    int error = increment_writer_finish(&increment->writer);
    return increment->notes.out_of_memory ? ENOMEM : error;
}

void increment_confirm(struct increment *increment, block_definer *define)
{
    ARRAY(uint64_t) open_ticks = {0};

    for (size_t i = 0; i < increment->threads.count; i++) {
        struct followed_thread *thread = &increment->threads.items[i];

        if (!thread->has_moved_on || !ARRAY_RESERVE(open_ticks, thread->open.count + 1) ||
            !open_ticks.items)
            continue;
        for (size_t depth = 0; depth < thread->open.count; depth++)
            open_ticks.items[depth] = thread->open.items[depth].ticks;
        define(BLOCK_DRAINED, &(struct drained_block){i, thread->seen_ticks}, open_ticks.items,
               thread->open.count * sizeof(uint64_t));
        thread->has_moved_on = false;
    }
    if (increment->added_seen > increment->file.own.added_drained)
        define(BLOCK_DRAINED, &(struct drained_block){DRAINED_ADDED_EVENTS, increment->added_seen},
               NULL, 0);
    ARRAY_FREE(open_ticks);
}

void increment_free(struct increment *increment)
{
    if (!increment)
        return;
    for (size_t i = 0; i < increment->threads.count; i++) {
        while (increment->threads.items[i].open.count)
            drop_span(&increment->threads.items[i]);
        ARRAY_FREE(increment->threads.items[i].open);
    }
    ARRAY_FREE(increment->threads);
    ARRAY_FREE(increment->tracks);
    note_decoder_free(&increment->notes);
    spool_file_close(&increment->file);
    process_free(&increment->process);
    free(increment);
}
