#include "spool/reader/cursor.h"

#include "base/compiler.h"
#include "base/heap.h"

static void report_gap(struct strand *strand)
{
    strand->record.kind = RECORD_GAP;
    strand->record.words = 0;
}

/* False at the end of the thread. Sets `*gap` if chunks are missing before the one it loads. */
static bool load_chunk(struct cursor *cursor, struct strand *strand, bool *gap)
{
    while (strand->next_chunk < strand->end_chunk) {
        struct chunk *chunk = &cursor->file->chunks.items[strand->next_chunk++];

        /* A ring whose words were already drained. */
        if (chunk->header.sequence < strand->next_sequence)
            continue;
        if (!chunk->ring_copy && !strand->buffer &&
            !(strand->buffer = malloc(RING_WORDS * sizeof *strand->buffer))) {
            cursor->out_of_memory = true;
            return false;
        }
        if (!chunk->ring_copy && !spool_file_read_chunk(cursor->file, chunk, strand->buffer))
            continue;
        *gap = chunk->header.sequence != strand->next_sequence;
        strand->start = strand->at = chunk->ring_copy ? chunk->ring_copy : strand->buffer;
        strand->end = strand->at + chunk->header.used;
        strand->ticks = chunk->header.base_ticks;
        strand->next_sequence = chunk->header.sequence + 1;
        return true;
    }
    return false;
}

/* A thread that has stopped recording ends in a gap, which closes what it had open. */
static bool report_stop(const struct cursor *cursor, struct strand *strand)
{
    uint64_t stop_ticks = cursor->file->chunks.items[strand->end_chunk - 1].stop_ticks;

    if (!stop_ticks || strand->has_stopped)
        return false;
    strand->has_stopped = true;
    strand->record.ticks = MAX(strand->record.ticks, stop_ticks);
    report_gap(strand);
    return true;
}

static bool skip_details(struct strand *strand)
{
    if (strand->at == strand->end || *strand->at > NOTE_SIZE_LIMIT ||
        words_of_details(*strand->at) > (size_t)(strand->end - strand->at))
        return false;
    strand->at += words_of_details(*strand->at);
    return true;
}

/* False if the words make no sense, which only damage to a ring can cause. */
ALWAYS_INLINE bool decode_words(struct strand *strand)
{
    struct record *record = &strand->record;
    const uint32_t *head = strand->at++;
    uint32_t code = *head % CODE_LIMIT;
    bool is_repeat = code >= REPEAT_CODE_BASE;

    strand->ticks += *head >> CODE_BITS;
    if (is_repeat) {
        if (code - REPEAT_CODE_BASE > (size_t)(head - strand->start))
            return false;
        head -= code - REPEAT_CODE_BASE;
        code = *head % CODE_LIMIT;
    }
    if (code >= SITE_CODE_BASE) {
        record->kind = RECORD_BEGIN;
        record->words = 0;
        record->site = code - SITE_CODE_BASE;
        return !is_repeat;
    }
    record->kind = code >> 4;
    record->words = code % RECORD_WORD_LIMIT;
    record->payload = head + 1;
    if (record->words > (size_t)(strand->end - record->payload))
        return false;
    record->site = record->words ? record->payload[0] : 0;
    strand->at += is_repeat ? 0 : record->words;
    return LIKELY(record->kind != RECORD_NOTE) || (!is_repeat && skip_details(strand));
}

static bool decode_next(struct cursor *cursor, struct strand *strand)
{
    struct record *record = &strand->record;

    for (;;) {
        if (UNLIKELY(strand->at == strand->end)) {
            bool gap = false;
            if (!load_chunk(cursor, strand, &gap))
                return report_stop(cursor, strand);
            if (!gap)
                continue;
            report_gap(strand);
            return true;
        }
        if (UNLIKELY(!decode_words(strand))) {
            strand->at = strand->end;
            report_gap(strand);
            return true;
        }
        if (record->kind == RECORD_TIME) {
            struct wide ticks;
            record_payload(record, &ticks, sizeof ticks);
            strand->ticks = wide_value(ticks);
            continue;
        }
        /* A thread that moves to another core may find the counter a few ticks behind. */
        record->ticks = MAX(record->ticks, strand->ticks);
        return true;
    }
}

static bool is_earlier(const void *strand, const void *other)
{
    return ((const struct strand *)strand)->record.ticks <
           ((const struct strand *)other)->record.ticks;
}

static void start_thread(struct cursor *cursor, const struct chunk_range *range)
{
    struct strand strand = {.next_chunk = range->first, .end_chunk = range->end};

    strand.record.thread = cursor->file->chunks.items[range->first].header.thread;
    while (strand.next_chunk < strand.end_chunk &&
           chunk_is_passed(cursor->file, &cursor->file->chunks.items[strand.next_chunk]))
        strand.next_chunk++;
    /* After a checkpoint, a thread's first chunks are gone as they should be. */
    if (cursor->file->checkpoint_ticks && strand.next_chunk < strand.end_chunk)
        strand.next_sequence = cursor->file->chunks.items[strand.next_chunk].header.sequence;
    if (!decode_next(cursor, &strand)) {
        free(strand.buffer);
        return;
    }
    if (!HEAP_PUSH(cursor->heap, &strand, is_earlier)) {
        free(strand.buffer);
        cursor->out_of_memory = true;
    }
}

void cursor_start(struct cursor *cursor, struct spool_file *file)
{
    *cursor = (struct cursor){.file = file};
}

void cursor_copy(struct cursor *copy, const struct cursor *original)
{
    cursor_start(copy, original->file);
    copy->next_thread = original->next_thread;
    copy->top_has_changed = original->top_has_changed;
    for (size_t i = 0; i < original->heap.count && !copy->out_of_memory; i++) {
        struct strand strand = original->heap.items[i];
        /* It reads the original's words, and gets a buffer of its own for the next chunk. */
        strand.buffer = NULL;
        copy->out_of_memory = !ARRAY_PUSH(copy->heap, strand);
    }
}

const struct record *cursor_choose_record(struct cursor *cursor)
{
    const struct spool_file *file = cursor->file;

    if (cursor->top_has_changed)
        HEAP_FIX_TOP(cursor->heap, is_earlier);
    cursor->top_has_changed = false;
    /* Threads get a buffer only while they run, so short-lived ones cost no memory. */
    while (UNLIKELY(cursor->next_thread < file->threads.count) &&
           (!cursor->heap.count || file->threads.items[cursor->next_thread].first_ticks <=
                                       cursor->heap.items[0].record.ticks))
        start_thread(cursor, &file->threads.items[cursor->next_thread++]);
    cursor->is_alone = cursor->heap.count == 1 && cursor->next_thread == file->threads.count &&
                       !cursor->out_of_memory;
    return cursor->heap.count && !cursor->out_of_memory ? &cursor->heap.items[0].record : NULL;
}

const struct record *cursor_advance_anyhow(struct cursor *cursor)
{
    struct strand *top = &cursor->heap.items[0];

    cursor->top_has_changed = cursor->heap.count > 1;
    if (LIKELY(decode_next(cursor, top)))
        return &top->record;
    cursor->is_alone = false;
    free(top->buffer);
    *top = cursor->heap.items[--cursor->heap.count];
    return NULL;
}

void cursor_free(struct cursor *cursor)
{
    for (size_t i = 0; i < cursor->heap.count; i++)
        free(cursor->heap.items[i].buffer);
    ARRAY_FREE(cursor->heap);
}
