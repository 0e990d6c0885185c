#include "trace/formats/json/inflate.h"

#include <stdlib.h>
#include <zlib.h>

enum {
    GZIP_WRAPPER = 16
};

struct inflater {
    z_stream stream;
};

struct inflater *inflater_new(void)
{
    struct inflater *inflater = calloc(1, sizeof *inflater);

    if (inflater && inflateInit2(&inflater->stream, GZIP_WRAPPER + MAX_WBITS) == Z_OK)
        return inflater;
    free(inflater);
    return NULL;
}

enum inflate_result inflater_run(struct inflater *inflater, struct byte_range *in,
                                 struct byte_range *out)
{
    z_stream *stream = &inflater->stream;

    stream->next_in = in->at;
    stream->avail_in = (uInt)in->size;
    stream->next_out = out->at;
    stream->avail_out = (uInt)out->size;
    int result = inflate(stream, Z_NO_FLUSH);
    *in = (struct byte_range){stream->next_in, stream->avail_in};
    *out = (struct byte_range){stream->next_out, stream->avail_out};
    if (result == Z_OK || result == Z_BUF_ERROR)
        return INFLATE_GOES_ON;
    if (result != Z_STREAM_END)
        return result == Z_MEM_ERROR ? INFLATE_OUT_OF_MEMORY : INFLATE_DAMAGED;
    inflateReset(stream);
    return INFLATE_MEMBER_ENDED;
}

void inflater_free(struct inflater *inflater)
{
    if (inflater)
        inflateEnd(&inflater->stream);
    free(inflater);
}
