#include "trace/write/output.h"

#include "base/files.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

void output_append_bytes(struct output *output, const void *bytes, size_t size)
{
    if (!output->error && !file_write(output->fd, bytes, size, output->size))
        output->error = errno;
    output->size += size;
}

static int create_partial(struct output *output)
{
    char folder[PATH_MAX];
    struct stat status;

    if (stat(output->path, &status) == 0 && S_ISDIR(status.st_mode)) {
        errno = EISDIR;
        return -1;
    }
    if (!path_format(folder, "%s", output->path))
        return -1;
    path_to_parent(folder);
    for (int attempt = 0;; attempt++) {
        if (!path_format(output->partial_path, "%s/.rankweave-%d-%d.part", folder, (int)getpid(),
                         attempt))
            return -1;
        int fd = file_create(output->partial_path);
        if (fd >= 0 || errno != EEXIST || attempt == 100)
            return fd;
    }
}

static void start(struct output *output)
{
    static const unsigned char gzip_header[] = {0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 4, 3};

    if (output->gzip)
        output_append_bytes(output, gzip_header, sizeof gzip_header);
}

void output_open(struct output *output, const char *path, bool gzip)
{
    *output = (struct output){.path = path, .gzip = gzip};
    output->fd = create_partial(output);
    if (output->fd < 0)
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
    if (output->error || !output->path)
        return;
    /* A network file system may report a full disk only at close. */
    if (close(output->fd) != 0 || rename(output->partial_path, output->path) != 0) {
        output->error = errno;
        unlink(output->partial_path);
    }
    output->fd = -1;
}

void output_close(struct output *output)
{
    free(output->index);
    if (output->fd < 0 || !output->path)
        return;
    close(output->fd);
    unlink(output->partial_path);
    output->fd = -1;
}
