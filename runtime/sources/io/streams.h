/* What the buffers of stdio tell. Their pointers are part of glibc's ABI, since getc_unlocked() and
 * putc_unlocked() are inlined into programs. We only read them, and take no stream's lock, which a
 * cancelled thread would keep. */
#ifndef RANKWEAVE_SOURCES_IO_STREAMS_H
#define RANKWEAVE_SOURCES_IO_STREAMS_H

#include "sources/io/file_calls.h"

#include <stdio.h>

enum {
    STREAM_IS_ON_DESCRIPTOR = 0x2000, /* glibc's _IO_IS_FILEBUF */
    WATCHED_STREAM_LIMIT = 1 << 14    /* of their descriptors */
};

/* Where the last call that we saw left a stream. Inlined calls show only by moving it on. */
struct stream_mark {
    const char *read_at, *write_at;
    const void *thread; /* the last that used it */
    /* Another thread may be in the middle of a call, so moving on proves nothing by itself. */
    bool is_shared;
    bool has_inlined_calls;
};

extern struct stream_mark stream_marks[WATCHED_STREAM_LIMIT] HIDDEN;

/* Negative for NULL, and for a stream in memory. */
ALWAYS_INLINE int stream_descriptor(const FILE *stream)
{
    return stream && stream->_flags & STREAM_IS_ON_DESCRIPTOR ? stream->_fileno : -1;
}

ALWAYS_INLINE struct stream_mark *stream_mark_of(const FILE *stream)
{
    int fd = stream_descriptor(stream);

    return (unsigned)fd < WATCHED_STREAM_LIMIT ? &stream_marks[fd] : NULL;
}

/* Records those since the mark. */
void stream_count_inlined_calls(const FILE *stream, uint32_t file);
/* For a call that only inlined ones make. */
void stream_expect_inlined_calls(const FILE *stream);
/* For a stream that is new, or about to be closed. */
void stream_forget(const FILE *stream);

/* As descriptor_file(). */
ALWAYS_INLINE uint32_t stream_file(const FILE *stream)
{
    uint32_t file = descriptor_file(stream_descriptor(stream));
    const struct stream_mark *mark = file ? stream_mark_of(stream) : NULL;

    if (mark && UNLIKELY(mark->thread != &call_state || mark->read_at != stream->_IO_read_ptr ||
                         mark->write_at != stream->_IO_write_ptr))
        stream_count_inlined_calls(stream, file);
    return file;
}

ALWAYS_INLINE void stream_call_end(struct file_call call, enum file_function function,
                                   const FILE *stream, struct outcome outcome)
{
    if (!call.file)
        return;
    struct stream_mark *mark = stream_mark_of(stream);

    file_call_record(call, function, outcome);
    if (mark) {
        mark->read_at = stream->_IO_read_ptr;
        mark->write_at = stream->_IO_write_ptr;
    }
}

/* fscanf() does not say how much it has read. */
struct scan {
    const char *at, *end;
    off64_t position; /* or -1 if the buffer is likely to last */
};

/* These keep errno. */
struct scan scan_begin(FILE *stream);
int64_t scan_bytes(FILE *stream, struct scan scan);

#endif
