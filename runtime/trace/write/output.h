/* The trace file. It takes pieces, and appears under its name only when it is complete. */
#ifndef RANKWEAVE_TRACE_WRITE_OUTPUT_H
#define RANKWEAVE_TRACE_WRITE_OUTPUT_H

#include "trace/write/packer.h"

#include <limits.h>

struct output {
    const char *path;
    char partial_path[PATH_MAX];
    int fd;
    int error; /* the errno of the first failure; later calls then do nothing */
    bool gzip;
    uint64_t size;
    uint64_t text_size;
    uint32_t text_crc;
    void *index; /* the writer's; freed with the output */
};

void output_open(struct output *output, const char *path, bool gzip);
/* Writes to a file that stays the caller's. */
void output_adopt(struct output *output, int fd, bool gzip);

void output_append_bytes(struct output *output, const void *bytes, size_t size);
void output_append(struct output *output, const struct piece *piece);
void output_commit(struct output *output);

/* Removes what was written, unless it was committed. */
void output_close(struct output *output);

#endif
