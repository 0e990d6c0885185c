/* Joins the columns of a block into events again. */
#ifndef RANKWEAVE_TRACE_FORMATS_NATIVE_DECODER_H
#define RANKWEAVE_TRACE_FORMATS_NATIVE_DECODER_H

#include "trace/formats/native/definitions_writer.h"

struct decoder {
    byte_list columns[COLUMN_COUNT];
    size_t positions[COLUMN_COUNT];
    ARRAY(struct shape) shapes;
    uint64_t time_ns;
    size_t thread_count;
    bool is_invalid; /* the columns make no sense, though their checksum is right */
    bool out_of_memory;
};

/* Empties the columns, for the next block to be unpacked into. */
void decoder_reset(struct decoder *decoder);

/* These are false at the end of the block. The first gives the begins of the slices that are open
 * at its start. */
bool decoder_next_reopened(struct decoder *decoder, struct event *event);
bool decoder_next(struct decoder *decoder, struct event *event);

void decoder_free(struct decoder *decoder);

#endif
