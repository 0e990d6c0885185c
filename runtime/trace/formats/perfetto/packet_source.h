/* The packets of a file, taken out of gzip and out of `compressed_packets`, and past any damage. */
#ifndef RANKWEAVE_TRACE_FORMATS_PERFETTO_PACKET_SOURCE_H
#define RANKWEAVE_TRACE_FORMATS_PERFETTO_PACKET_SOURCE_H

#include "base/array.h"
#include "trace/formats/json/source.h"
#include "trace/formats/perfetto/protobuf.h"

enum {
    PACKET_SIZE_LIMIT = 256 << 20 /* Perfetto's own; also for what one packet inflates to */
};

enum packet_result {
    PACKET_FOUND,
    PACKET_DAMAGED, /* something was left out, and more may follow */
    PACKET_CUT,     /* the file ends within a packet; what can be saved of it follows */
    PACKET_NONE_LEFT
};

/* Starts zeroed but for the source, whose error it also sets when memory runs out. */
struct packet_source {
    struct source source;
    uint64_t offset; /* of the latest result, or of the packet that held it */

    ARRAY(unsigned char) window, inflated;
    size_t used;
    uint64_t dropped;
    uint64_t doubted_until; /* the furthest end that a damaged packet has claimed */
    struct bytes inner;     /* what is left of `inflated` */
    bool has_frames, is_salvaging;
};

/* The packet's own fields are well formed. It is valid until the next call. */
enum packet_result packet_source_next(struct packet_source *packets, struct bytes *packet);
void packet_source_close(struct packet_source *packets);

#endif
