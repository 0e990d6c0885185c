/* One rank's Chrome JSON: its text fragments, which are prepared once per site, thread and
 * communicator, and the events that name its processes and threads. */
#ifndef RANKWEAVE_TRACE_FORMATS_JSON_JSON_STREAM_H
#define RANKWEAVE_TRACE_FORMATS_JSON_JSON_STREAM_H

#include "base/compiler.h"
#include "trace/json_text/call_fields.h"
#include "trace/json_text/json_text.h"
#include "trace/output/writer.h"

/* Every event starts with this and its phase. */
#define EVENT_OPENING ",\n{\"ph\":\""

enum {
    FRAGMENT_CHUNK = 32, /* a fragment is copied in whole ones, which needs no call */
    /* For all of an event but its site, its ids and its details. */
    EVENT_TEXT_SIZE = 2048
};

typedef char fragment_chunk __attribute__((vector_size(FRAGMENT_CHUNK), aligned(1), may_alias));

struct fragment {
    char *text;
    size_t length;
};

struct site_text {
    struct fragment head;   /* of an X event, up to and including the category and the meaning */
    struct fragment source; /* arguments; empty if the site has no location */
    enum site_kind kind;
    int64_t last_bytes;
};

struct open_slice {
    int64_t begin_ns;
    uint64_t async_id;
    uint32_t site;
    uint32_t held_from;
};

struct track {
    struct fragment ids; /* ,"pid":1,"tid":2,"ts": */
    bool is_async;
    ARRAY(struct open_slice) open;
    ARRAY(char) held; /* events that must follow a slice that is still open */
    struct call_fields call;
    int64_t last_marker_bytes;
    int64_t last_end_ns; /* of a slice or an instant */
};

/* The latest start or step of a flow, which may be among its track's held events. */
struct held_flow {
    uint64_t id;
    int64_t time_ns;
    const struct track *track;
};

struct stream {
    struct stream_setup setup;
    struct packer *packer;
    /* One more than the process has, for those that are not defined. */
    struct site_text *sites;
    struct track *tracks;
    /* Direct-mapped, since a program may make millions of communicators. */
    struct {
        uint32_t comm;
        struct fragment arguments;
    } comms[64];
    struct time_digits time_digits;
    struct held_flow held_flows[16]; /* direct-mapped */
    bool failed;
};

MUST_CHECK struct stream *json_stream_open(const struct stream_setup *setup, struct packer *packer,
                                           const char *file_opening);
void json_stream_close(struct stream *stream);
void json_stream_prepare_site(struct stream *stream, struct site_text *text,
                              const struct site *site);
/* False when memory runs out. */
MUST_CHECK bool json_stream_prepare_track(struct stream *stream, uint32_t thread);
void json_stream_prepare_comm(struct stream *stream, uint32_t index);

ALWAYS_INLINE const struct fragment *json_stream_comm(struct stream *stream, uint32_t index)
{
    size_t slot = index % COUNT_OF(stream->comms);

    if (UNLIKELY(stream->comms[slot].comm != index || !stream->comms[slot].arguments.text))
        json_stream_prepare_comm(stream, index);
    return &stream->comms[slot].arguments;
}

ALWAYS_INLINE struct site_text *json_stream_site(struct stream *stream, uint32_t site)
{
    const struct process *process = stream->setup.process;
    struct site_text *text = &stream->sites[MIN(site, process->sites.count)];

    if (UNLIKELY(!text->head.text))
        json_stream_prepare_site(stream, text,
                                 site < process->sites.count && process->sites.items[site].name
                                     ? &process->sites.items[site]
                                     : NULL);
    return text;
}

/* NULL when memory runs out. */
ALWAYS_INLINE char *json_stream_room(struct stream *stream, size_t size)
{
    return LIKELY(size <= PACKER_ITEM_LIMIT - EVENT_TEXT_SIZE)
               ? packer_open_item(stream->packer)
               : packer_open_large_item(stream->packer, size + EVENT_TEXT_SIZE);
}

ALWAYS_INLINE char *put_fragment(char *at, const struct fragment *fragment)
{
    const char *text = fragment->text;
    size_t length = fragment->length, done = 0;

    do
        *(fragment_chunk *)(at + done) = *(const fragment_chunk *)(text + done);
    while ((done += FRAGMENT_CHUNK) < length);
    return at + length;
}

#endif
