/* Joins the columns of a block into events again. */
#ifndef RANKWEAVE_TRACE_FORMATS_NATIVE_DECODER_H
#define RANKWEAVE_TRACE_FORMATS_NATIVE_DECODER_H

#include "trace/formats/native/definitions_writer.h"

struct decoder {
    byte_list columns[COLUMN_COUNT];
    struct unread_bytes {
        const unsigned char *at, *end;
    } unread[COLUMN_COUNT];
    ARRAY(struct shape) shapes;
    uint64_t time_ns;
    size_t thread_count;
    bool is_invalid; /* the columns make no sense, though their checksum is right */
    bool out_of_memory;
};

/* Empties the columns, for the next block to be unpacked into. */
void decoder_reset(struct decoder *decoder);

/* Follows the unpacking. */
void decoder_start(struct decoder *decoder);

/* Gives the begins of the slices that are open at the block's start; false after the last. */
bool decoder_next_reopened(struct decoder *decoder, struct event *event);
/* Returns how many events it has filled in; 0 at the end of the block. Their details lie in it. */
size_t decoder_read(struct decoder *decoder, struct event *events, size_t room);

void decoder_free(struct decoder *decoder);

#endif
