/* What goes into the trace file: pieces, and the frame of gzip around them. */
#ifndef RANKWEAVE_TRACE_OUTPUT_OUTPUT_H
#define RANKWEAVE_TRACE_OUTPUT_OUTPUT_H

#include "trace/output/output_file.h"
#include "trace/output/packer.h"

struct output {
    struct output_file *file; /* NULL if it goes to `fd` */
    int fd;
    int error; /* the errno of the first failure; later calls then do nothing */
    bool gzip;
    uint64_t size;
    uint64_t text_size;
    uint32_t text_crc;
    void *index; /* the writer's; freed with the output */
};

void output_open(struct output *output, const char *path, struct output_rules rules, bool gzip);
/* Writes to a file that stays the caller's. */
void output_adopt(struct output *output, int fd, bool gzip);

void output_append_bytes(struct output *output, const void *bytes, size_t size);
void output_append(struct output *output, const struct piece *piece);
void output_commit(struct output *output);

/* Removes what was written, unless it was committed. */
void output_close(struct output *output);

#endif
