/* Splits one rank's events into the columns of a block. */
#ifndef RANKWEAVE_TRACE_FORMATS_NATIVE_ENCODER_H
#define RANKWEAVE_TRACE_FORMATS_NATIVE_ENCODER_H

#include "base/map.h"
#include "trace/formats/native/definitions_writer.h"

/* A zeroed one is ready, once it has its threads. */
struct encoder {
    byte_list columns[COLUMN_COUNT];
    size_t size; /* of all columns but the first */
    bool lists_reopened;
    int64_t first_ns, last_ns;

    int64_t previous_ns;
    struct map shape_numbers;
    ARRAY(uint64_t) previous_links; /* by shape */
    ARRAY(struct open_begins) threads;
    size_t open_count;
    bool failed;
};

MUST_CHECK bool encoder_start(struct encoder *encoder, size_t thread_count);

/* Times are stored relative to `origin_ns`. */
void encoder_add(struct encoder *encoder, const struct event *event, int64_t origin_ns);

/* Empties the columns. Every block can be decoded by itself. */
void encoder_next_block(struct encoder *encoder);

void encoder_free(struct encoder *encoder);

#endif
