#include "trace/output/deflate.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

struct deflater {
    z_stream stream;
};

const char deflate_library[] = "zlib";

struct deflater *deflater_new(void)
{
    struct deflater *deflater = calloc(1, sizeof *deflater);

    if (deflater &&
        deflateInit2(&deflater->stream, 1, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
        free(deflater);
        return NULL;
    }
    return deflater;
}

size_t deflater_compress(struct deflater *deflater, const void *text, size_t size, void *packed)
{
    z_stream *stream = &deflater->stream;

    deflateReset(stream);
    stream->next_in = text;
    stream->avail_in = (uInt)size;
    stream->next_out = packed;
    stream->avail_out = (uInt)DEFLATE_BOUND(size);
    return deflate(stream, Z_SYNC_FLUSH) == Z_OK && stream->avail_out ? stream->total_out : 0;
}

uint32_t deflate_crc(const void *text, size_t size)
{
    return (uint32_t)crc32(0, text, (uInt)size);
}

uint32_t deflate_adler(const void *text, size_t size)
{
    return (uint32_t)adler32(1, text, (uInt)size);
}

void deflater_free(struct deflater *deflater)
{
    if (deflater)
        deflateEnd(&deflater->stream);
    free(deflater);
}
