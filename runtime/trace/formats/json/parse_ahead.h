/* Parses the events of a large text on spare cores, before the reader comes to them. A helper gets
 * a block of the text, and guesses where events start in it. The reader uses only those that start
 * where it stands itself, so a wrong guess costs nothing but time. Whatever is not a flawless event
 * within one block is left to the reader. */
#ifndef RANKWEAVE_TRACE_FORMATS_JSON_PARSE_AHEAD_H
#define RANKWEAVE_TRACE_FORMATS_JSON_PARSE_AHEAD_H

#include "trace/formats/json/source.h"
#include "trace/import/import.h"

enum {
    AHEAD_BLOCK_SIZE = 256 << 10
};

struct parse_ahead;

struct early_event {
    struct import_event event;
    uint32_t start, size; /* of its text, in the block */
};

/* NULL when memory runs out. */
MUST_CHECK struct parse_ahead *parse_ahead_new(int32_t spare_cores);

/* From the first call on, this takes the place of source_read() for AHEAD_BLOCK_SIZE bytes.
 * `offset` is that of the first in the text. */
size_t parse_ahead_read(struct parse_ahead *ahead, struct source *source, char *bytes,
                        uint64_t offset);

/* The event that starts at this offset, or NULL. Offsets must rise. Its text has been read, and it
 * is valid until the next reading. */
struct early_event *parse_ahead_event_at(struct parse_ahead *ahead, uint64_t offset);

/* It takes NULL too. */
void parse_ahead_free(struct parse_ahead *ahead);

#endif
