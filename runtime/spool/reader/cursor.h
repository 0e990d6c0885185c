/* The records of all threads of a spool, merged in order of time. */
#ifndef RANKWEAVE_SPOOL_READER_CURSOR_H
#define RANKWEAVE_SPOOL_READER_CURSOR_H

#include "spool/format/record_format.h"
#include "spool/reader/file.h"

#include <string.h>

enum {
    RECORD_GAP = 0 /* stands for records that were lost to damage, or to a full spool */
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
    bool out_of_memory;
};

void cursor_start(struct cursor *cursor, struct spool_file *file);

/* A cursor that runs ahead of `original`, which must not move while the copy lives. */
void cursor_copy(struct cursor *copy, const struct cursor *original);

/* The earliest record left, or NULL. */
const struct record *cursor_record(struct cursor *cursor);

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

/* Moves past the earliest record, and returns the one that follows on the same thread, or NULL. */
const struct record *cursor_advance(struct cursor *cursor);

/* A short cut for the most frequent records: advances only if the earliest one left is then a
 * one-word begin or end of the same thread. It takes the place of the one before. */
static inline bool cursor_advance_to_span(struct cursor *cursor)
{
    struct strand *strand = cursor->heap.items;

    if (cursor->heap.count > 1 || cursor->next_thread < cursor->file->threads.count ||
        strand->at == strand->end)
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
