/* Writes the packets of one team member's streams, each of which is a sequence.
 *
 * A stretch is what one stream writes in a row into one piece. Each starts afresh, with its own
 * interned texts, tracks and clock. So a member needs only one such state, a piece bounds it, and a
 * damaged piece takes no other with it. */
#ifndef RANKWEAVE_TRACE_FORMATS_PERFETTO_ENCODER_H
#define RANKWEAVE_TRACE_FORMATS_PERFETTO_ENCODER_H

#include "base/map.h"
#include "trace/formats/perfetto/protobuf.h"
#include "trace/formats/perfetto/schema.h"
#include "trace/json_text/call_fields.h"
#include "trace/output/writer.h"

enum {
    /* For all of a packet but its texts and details. */
    PACKET_ROOM = 640,
    FRAGMENT_SIZE = 48
};

/* Every stretch interns these. */
enum known_iid {
    KEY_FUNCTION = 1,
    KEY_FILE,
    KEY_LINE,
    KEY_COMM,
    KEY_COMM_NAME,
    KEY_ROOT,
    KEY_PEER,
    KEY_TAG, /* this and the next two: in the order of enum tag_argument */
    KEY_LEVEL,
    KEY_EXCLUSIVE,
    KEY_BYTES,
    KEY_COLLECTIVE,
    KEY_UNFINISHED,
    KEY_CLIPPED,
    KEY_ESTIMATED,
    KEY_UNCERTAIN_ORDER,
    KEY_ERROR,
    KEY_FAILED_CALLS,
    KEY_OBSERVED_NS,
    KEY_MEANING,
    KEY_REQUEST,
    KEY_STARTS, /* this and the next three: in the order of enum call_list */
    KEY_COMPLETES,
    KEY_PARTNERS,
    KEY_OFF_CPU,
    NAME_SENT,
    NAME_RECEIVED,
    NAME_MESSAGE,
    NAME_LISTS,
    CATEGORY_MESSAGE,
    CATEGORY_MPI,
    FIRST_FREE_IID
};

/* The encoded fields of a site or a communicator, good for one stretch. */
struct fields {
    uint64_t stretch;
    uint32_t index;
    uint16_t label_size; /* of a site's name and category, which come before its source */
    uint16_t size;
    struct meaning stated; /* of a site; KIND_UNSTATED if its names give it */
    char bytes[FRAGMENT_SIZE];
};

struct encoder {
    struct packer *packer;
    size_t users;
    const struct stream *stream; /* whose stretch this is */
    uint64_t stretch;
    uint64_t time_ns;
    uint64_t next_iid;
    struct map defined; /* from the hash of a text to its iid, and from a track's uuid to 1 */
    ARRAY(char) draft;
    struct fields sites[1024], comms[64]; /* direct-mapped */
    bool failed;
};

struct open_slice {
    uint64_t async_id;
    uint32_t site;
    bool has_thread_time;
};

struct track {
    uint64_t uuid;
    uint64_t stretch; /* the last one that described it */
    int64_t edge_ns;  /* its latest begin or end */
    bool is_async;
    ARRAY(struct open_slice) open;
    struct call_fields call;
};

struct stream {
    struct stream_setup setup;
    struct encoder *encoder;
    uint32_t sequence;
    uint64_t stretches;
    /* By site: whether its names are known to give its meaning, which is slow to find out. */
    bool *is_plain_site;
    struct track tracks[];
};

/* The packer's one encoder, or NULL when memory runs out. The last release frees it. */
MUST_CHECK struct encoder *encoder_acquire(struct packer *packer);
void encoder_release(struct encoder *encoder);

void stretch_start(struct stream *stream);

/* Comes before each event, and is the only place where we cut a piece. */
ALWAYS_INLINE void stretch_continue(struct stream *stream)
{
    const struct encoder *encoder = stream->encoder;

    if (UNLIKELY(encoder->stream != stream || !encoder->packer->length ||
                 packer_is_full(encoder->packer)))
        stretch_start(stream);
}

/* These may write a packet, so none may be open. */
uint64_t intern(struct stream *stream, unsigned table, const char *text);
/* True the first time in a stretch. */
bool stretch_adds_track(struct encoder *encoder, uint64_t uuid);

/* Has room for `size` more than PACKET_ROOM. Like open_message(); NULL when memory runs out. */
ALWAYS_INLINE char *open_packet(struct stream *stream, size_t size)
{
    char *at = packer_extend(stream->encoder->packer, PACKET_ROOM + size);

    return at ? open_message(at, TRACE_PACKET) : NULL;
}

ALWAYS_INLINE char *put_sequence(char *at, const struct stream *stream)
{
    return put_number(put_number(at, PACKET_SEQUENCE, stream->sequence), PACKET_FLAGS,
                      FLAG_NEEDS_STATE);
}

/* Comes last in a packet, so that all that repeats compresses into one match. */
ALWAYS_INLINE char *put_time(char *at, struct stream *stream, int64_t time_ns)
{
    uint64_t time = (uint64_t)MAX(time_ns - stream->setup.origin_ns, 0);
    uint64_t previous = stream->encoder->time_ns;

    if (UNLIKELY(time < previous))
        return put_number(put_number(at, PACKET_CLOCK, BOOT_CLOCK), PACKET_TIMESTAMP, time);
    stream->encoder->time_ns = time;
    return put_number(at, PACKET_TIMESTAMP, time - previous);
}

ALWAYS_INLINE void close_packet(struct stream *stream, char *content, char *end)
{
    packer_close_item(stream->encoder->packer, close_message(content, end));
}

/* Ties time 0 to the wall clock. */
void write_wall_clock(struct stream *stream);

#endif
