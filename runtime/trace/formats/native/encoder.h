/* Splits one rank's events into the columns of a block. */
#ifndef RANKWEAVE_TRACE_FORMATS_NATIVE_ENCODER_H
#define RANKWEAVE_TRACE_FORMATS_NATIVE_ENCODER_H

#include "trace/formats/native/definitions_writer.h"

/* A zeroed one is ready, once it has its threads. */
struct encoder {
    byte_list columns[COLUMN_COUNT];
    size_t size; /* of all columns but the first */
    bool lists_reopened;
    int64_t first_ns, last_ns;

    int64_t previous_ns;
    ARRAY(struct known_shape) shapes;
    ARRAY(uint32_t) shape_numbers; /* a hash table, whose count is a power of two; 0 is free */
    ARRAY(struct open_begins) threads;
    size_t open_count;
    bool failed;
};

MUST_CHECK bool encoder_start(struct encoder *encoder, size_t thread_count);

enum {
    ENCODER_BATCH = 32
};

/* Takes up to a batch of events, but none after one with details, which may be large. Returns how
 * many. Times are stored relative to `origin_ns`. */
size_t encoder_add(struct encoder *encoder, const struct event *events, size_t count,
                   int64_t origin_ns);

/* Empties the columns. Every block can be decoded by itself. */
void encoder_next_block(struct encoder *encoder);

void encoder_free(struct encoder *encoder);

#endif
