#include "trace/output/deflate.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <stdlib.h>

struct deflater {
    struct isal_zstream stream;
    uint8_t level_buffer[ISAL_DEF_LVL1_DEFAULT];
};

const char deflate_library[] = "ISA-L";

struct deflater *deflater_new(void)
{
    return calloc(1, sizeof(struct deflater));
}

size_t deflater_compress(struct deflater *deflater, const void *text, size_t size, void *packed)
{
    struct isal_zstream *stream = &deflater->stream;

    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->level_buf = deflater->level_buffer;
    stream->level_buf_size = sizeof deflater->level_buffer;
    stream->flush = FULL_FLUSH;
    stream->next_in = (uint8_t *)text;
    stream->avail_in = (uint32_t)size;
    stream->next_out = packed;
    stream->avail_out = (uint32_t)DEFLATE_BOUND(size);
    return isal_deflate_stateless(stream) == COMP_OK ? stream->total_out : 0;
}

uint32_t deflate_crc(const void *text, size_t size)
{
    return crc32_gzip_refl(0, text, size);
}

uint32_t deflate_adler(const void *text, size_t size)
{
    return isal_adler32(1, text, size);
}

void deflater_free(struct deflater *deflater)
{
    free(deflater);
}
