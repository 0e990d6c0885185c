/* Makes a packet of a deflated piece: `compressed_packets` that hold one gzip member. */
#ifndef RANKWEAVE_TRACE_FORMATS_PERFETTO_FRAME_H
#define RANKWEAVE_TRACE_FORMATS_PERFETTO_FRAME_H

#include "trace/output/packer.h"

enum {
    FRAME_PACKET_OFFSET = 5,
    FRAME_GZIP_OFFSET = 11,
    FRAME_HEAD_SIZE = FRAME_GZIP_OFFSET + 10,
    FRAME_SIZE = FRAME_HEAD_SIZE + 10
};

extern const struct piece_frame packet_frame;

/* Whether these FRAME_HEAD_SIZE bytes start such a packet; after damage, reading goes on there. */
bool is_frame_head(const unsigned char *bytes);

#endif
