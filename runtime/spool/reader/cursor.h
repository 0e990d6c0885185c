/* The records of all threads of a spool, merged in order of time. */
#ifndef RANKWEAVE_SPOOL_READER_CURSOR_H
#define RANKWEAVE_SPOOL_READER_CURSOR_H

#include "spool/format/record_format.h"
#include "spool/reader/file.h"

#include <string.h>

enum {
    RECORD_GAP = 0, /* stands for records that were lost to damage, or to a full spool */
    RECORD_SECOND_HALF = SITE_CODE_BASE /* see cursor_revisit(); no code gives this kind */
};

/* Time records are already applied, and every begin has its site. */
struct record {
    uint64_t ticks;
    const uint32_t *payload; /* valid until the cursor advances */
    uint32_t words;
    uint32_t kind;
    uint32_t thread;
    uint32_t site;
};

struct strand {
    struct record record;
    const uint32_t *start, *at, *end;
    uint64_t ticks;
    uint64_t next_sequence;
    size_t next_chunk, end_chunk;
    uint32_t *buffer;
    bool has_stopped; /* its record is the gap with which its thread stopped recording */
};

struct cursor {
    struct spool_file *file;
    ARRAY(struct strand) heap; /* the threads under way, earliest first */
    size_t next_thread;
    bool top_has_changed;
    bool is_alone; /* one thread is under way, and no other is left */
    bool out_of_memory;
};

void cursor_start(struct cursor *cursor, struct spool_file *file);

/* A cursor that runs ahead of `original`, which must not move while the copy lives. */
void cursor_copy(struct cursor *copy, const struct cursor *original);

/* Serves the next. */
const struct record *cursor_choose_record(struct cursor *cursor);

/* The earliest record left, or NULL. */
ALWAYS_INLINE const struct record *cursor_record(struct cursor *cursor)
{
    return LIKELY(cursor->is_alone) ? &cursor->heap.items->record : cursor_choose_record(cursor);
}

/* Orders the records of one thread. */
static inline uint64_t record_position(uint64_t sequence, size_t words)
{
    return sequence * RING_WORDS + words;
}

/* Of the end of the earliest record left. */
static inline uint64_t cursor_position(const struct cursor *cursor)
{
    const struct strand *strand = cursor->heap.items;

    return record_position(strand->next_sequence - 1, (size_t)(strand->at - strand->start));
}

/* Serves the next. */
const struct record *cursor_advance_anyhow(struct cursor *cursor);

/* Moves past the earliest record, and returns the one that follows on the same thread, or NULL. The
 * records of calls take a short cut. */
ALWAYS_INLINE const struct record *cursor_advance(struct cursor *cursor)
{
    struct strand *strand = cursor->heap.items;
    const uint32_t *at = strand->at, *head = at;

    if (UNLIKELY(at == strand->end))
        return cursor_advance_anyhow(cursor);
    uint32_t code = *at % CODE_LIMIT, back = code - REPEAT_CODE_BASE;
    bool is_repeat = code >= REPEAT_CODE_BASE && back <= (size_t)(at - strand->start);

    if (is_repeat) {
        head -= back;
        code = *head % CODE_LIMIT;
    }
    uint32_t words = code % RECORD_WORD_LIMIT;

    if (UNLIKELY(code < RECORD_CODE(RECORD_END, 0) || code >= RECORD_CODE(RECORD_NOTE, 0) ||
                 words >= (size_t)(strand->end - head)))
        return cursor_advance_anyhow(cursor);
    cursor->top_has_changed = !cursor->is_alone;
    strand->ticks += *at >> CODE_BITS;
    strand->at = at + 1 + (is_repeat ? 0 : words);
    strand->record.ticks = MAX(strand->record.ticks, strand->ticks);
    strand->record.payload = head + 1;
    strand->record.words = words;
    strand->record.kind = code >> 4;
    strand->record.site = words ? head[1] : 0;
    return &strand->record;
}

/* A short cut for the most frequent records: advances only if the earliest one left is then a
 * one-word begin or end of the same thread. It takes the place of the one before. */
static inline bool cursor_advance_to_span(struct cursor *cursor)
{
    struct strand *strand = cursor->heap.items;

    if (!cursor->is_alone || strand->at == strand->end)
        return false;
    uint32_t code = *strand->at % CODE_LIMIT;
    bool is_end = code == RECORD_CODE(RECORD_END, 0);
    if (!is_end && code - SITE_CODE_BASE >= CODED_SITE_LIMIT)
        return false;
    strand->ticks += *strand->at++ >> CODE_BITS;
    strand->record.kind = is_end ? RECORD_END : RECORD_BEGIN;
    strand->record.words = 0;
    strand->record.site = code - SITE_CODE_BASE;
    if (strand->ticks > strand->record.ticks)
        strand->record.ticks = strand->ticks;
    return true;
}

/* For a record that stands for a stretch of time: has it come again at the stretch's end, as a
 * RECORD_SECOND_HALF. Its thread's later records then come no earlier. */
static inline void cursor_revisit(struct cursor *cursor, uint64_t ticks)
{
    struct record *record = &cursor->heap.items->record;

    record->kind = RECORD_SECOND_HALF;
    record->ticks = MAX(record->ticks, ticks);
    cursor->top_has_changed = !cursor->is_alone;
}

void cursor_free(struct cursor *cursor);

/* Copies the payload into its struct, and zeroes the fields that the record leaves out. */
static inline void record_payload(const struct record *record, void *payload, size_t size)
{
    /* Word by word: a wider read of narrower stores would stall. */
#pragma GCC unroll 16
    for (size_t i = 0; i < size / sizeof(uint32_t); i++) {
        uint32_t word = i < record->words ? record->payload[i] : 0;
        memcpy((char *)payload + i * sizeof word, &word, sizeof word);
    }
}

#endif
