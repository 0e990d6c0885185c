/* The writer interface. Each process is a stream of its own, so all can be encoded at once; the
 * pieces of different streams may land in the file in any order. */
#ifndef RANKWEAVE_TRACE_WRITE_WRITER_H
#define RANKWEAVE_TRACE_WRITE_WRITER_H

#include "trace/model.h"
#include "trace/write/output.h"

struct stream_setup {
    const struct process *process;
    const char *name; /* only valid while the stream is being opened */
    int32_t pid;
    int32_t pid_base; /* all pids lie from this to below twice this */
    int32_t sort_index;
    int32_t world_size;
    size_t streams_in_member;
    int64_t origin_ns; /* becomes time 0 */
    bool opens_file;   /* its first piece is the first of the file */
};

struct writer {
    /* NULL, or false, when memory runs out. */
    struct stream *(*open)(const struct stream_setup *setup, struct packer *packer);
    bool (*write)(struct stream *stream, const struct event *events, size_t count);
    void (*close)(struct stream *stream);

    /* A format either ends with the run's description, a JSON object, between these texts... */
    const char *before_description;
    const char *after_description;
    /* ...or takes each rank's share of it, before and after its events. `clock` is JSON. */
    bool (*describe)(struct stream *stream, const struct rank_outcome *outcome, const char *clock);

    /* May be NULL. Member 0 calls these after it appends a piece, and at the end. */
    void (*index_piece)(struct output *output, const struct piece *piece);
    void (*finish_index)(struct output *output);
};

/* Chrome's trace event format. */
extern const struct writer json_writer;

extern const struct writer native_writer;

/* Writes no events, only the description. */
extern const struct writer description_writer;

#endif
