#include "sources/io/streams.h"

#include <errno.h>

enum {
    LONGEST_USUAL_SCAN = 160
};

struct stream_mark stream_marks[WATCHED_STREAM_LIMIT];

/* The mark may be of a buffer that has been emptied or replaced since. */
static void count_since(uint32_t file, enum file_function function, const char *base,
                        const char *mark, const char *at)
{
    uintptr_t count = (uintptr_t)at - (uintptr_t)mark;

    if (count && count <= (uintptr_t)at - (uintptr_t)base)
        file_call_record((struct file_call){file, 0}, function,
                         (struct outcome){(int64_t)count, (uint32_t)count, 0});
}

void stream_count_inlined_calls(const FILE *stream, uint32_t file)
{
    struct stream_mark *mark = stream_mark_of(stream);
    const char *read_at = stream->_IO_read_ptr, *write_at = stream->_IO_write_ptr;

    if (!mark)
        return;
    const void *last = __atomic_exchange_n(&mark->thread, &call_state, __ATOMIC_ACQ_REL);

    if (last && last != &call_state)
        mark->is_shared = true;
    if (!mark->is_shared || mark->has_inlined_calls) {
        count_since(file, IO_fgetc, stream->_IO_read_base, mark->read_at, read_at);
        count_since(file, IO_fputc, stream->_IO_write_base, mark->write_at, write_at);
    }
    mark->read_at = read_at;
    mark->write_at = write_at;
}

void stream_expect_inlined_calls(const FILE *stream)
{
    struct stream_mark *mark = stream_mark_of(stream);

    if (mark)
        mark->has_inlined_calls = true;
}

void stream_forget(const FILE *stream)
{
    struct stream_mark *mark = stream_mark_of(stream);

    if (mark)
        *mark = (struct stream_mark){0};
}

static off64_t position_of(FILE *stream)
{
    int saved_errno = errno;
    off64_t position = ftello64(stream);

    errno = saved_errno;
    return position;
}

/* Asking for the position takes a system call, so it is done only near the end of the buffer. */
struct scan scan_begin(FILE *stream)
{
    struct scan scan = {stream->_IO_read_ptr, stream->_IO_read_end, -1};

    if ((uintptr_t)scan.end - (uintptr_t)scan.at < LONGEST_USUAL_SCAN)
        scan.position = position_of(stream);
    return scan;
}

int64_t scan_bytes(FILE *stream, struct scan scan)
{
    const char *at = stream->_IO_read_ptr;

    if (scan.position >= 0)
        return MAX(position_of(stream) - scan.position, 0);
    if (stream->_IO_read_end == scan.end && at >= scan.at)
        return at - scan.at;
    return MAX(scan.end - scan.at + (at - stream->_IO_read_base), 0);
}
