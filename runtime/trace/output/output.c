#include "trace/output/output.h"

#include "base/files.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

void output_append_bytes(struct output *output, const void *bytes, size_t size)
{
    if (!output->error && !(output->file ? output_file_append(output->file, bytes, size)
                                         : file_write(output->fd, bytes, size, output->size)))
        output->error = errno ?: EIO;
    output->size += size;
}

static void start(struct output *output)
{
    static const unsigned char gzip_header[] = {0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 4, 3};

    if (output->gzip)
        output_append_bytes(output, gzip_header, sizeof gzip_header);
}

void output_open(struct output *output, const char *path, struct output_rules rules, bool gzip)
{
    *output = (struct output){.file = output_file_open(path, rules), .fd = -1, .gzip = gzip};
    if (!output->file)
        output->error = errno;
    start(output);
}

void output_adopt(struct output *output, int fd, bool gzip)
{
    *output = (struct output){.fd = fd, .gzip = gzip};
    start(output);
}

void output_append(struct output *output, const struct piece *piece)
{
    output_append_bytes(output, piece + 1, piece->size);
    output->text_size += piece->text_size;
    if (output->gzip)
        output->text_crc =
            (uint32_t)crc32_combine(output->text_crc, piece->text_crc, piece->text_size);
}

void output_commit(struct output *output)
{
    if (output->gzip) {
        /* An empty final block, the CRC, and the length modulo 4 GiB. */
        unsigned char trailer[10] = {3, 0};
        memcpy(trailer + 2, &output->text_crc, 4);
        memcpy(trailer + 6, &output->text_size, 4);
        output_append_bytes(output, trailer, sizeof trailer);
    }
    if (!output->error && output->file && !output_file_commit(output->file))
        output->error = errno;
}

void output_close(struct output *output)
{
    free(output->index);
    output_file_close(output->file);
}
