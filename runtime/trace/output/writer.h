/* The writer interface. Each process is a stream of its own, so all can be encoded at once; the
 * pieces of different streams may land in the file in any order. */
#ifndef RANKWEAVE_TRACE_OUTPUT_WRITER_H
#define RANKWEAVE_TRACE_OUTPUT_WRITER_H

#include "trace/model/model.h"
#include "trace/output/output.h"

/* A process as the file shows it. */
struct shown_process {
    int32_t pid;
    int64_t sort_index;
    char *name;         /* NULL if it is not shown */
    const char *labels; /* a subtitle, or "" */
    char *pid_text;     /* NULL, or what a format that allows it writes for the pid */
};

/* What it points to outlasts the stream. */
struct stream_setup {
    const struct process *process;
    const struct shown_process *shown; /* by subprocess, with the rank's own at 0 */
    /* By thread. They are unique in the file, and only a main thread's equals a pid. */
    const int32_t *tids;
    int32_t world_size;
    size_t streams_in_member;
    int64_t origin_ns;    /* becomes time 0 */
    int64_t unix_time_ns; /* of time 0 */
    bool opens_file;      /* its first piece is the first of the file */
};

struct writer {
    /* NULL, or false, when memory runs out. */
    struct stream *(*open)(const struct stream_setup *setup, struct packer *packer);
    bool (*write)(struct stream *stream, const struct event *events, size_t count);
    void (*close)(struct stream *stream);
    /* May be NULL. Viewers count time from the first event that they show. If that is at
     * `first_ns`, after time 0, one stream gets this call after its events. */
    bool (*mark_time_zero)(struct stream *stream, int64_t first_ns);

    /* A format either ends with the run's description, a JSON object, between these texts... */
    const char *before_description;
    const char *after_description;
    bool keeps_other_members; /* of the input's "metadata" and top level, after the description */
    /* ...each part of which goes through this, or else through packer_add()... */
    void (*add_description)(struct packer *packer, const char *text, size_t length);
    /* ...or takes each rank's share of it, before and after its events. `clock` is JSON. */
    bool (*describe)(struct stream *stream, const struct rank_outcome *outcome, const char *clock);

    const struct piece_frame *frame; /* NULL, or its packer must compress, and use this */

    /* The uncompressed size that Perfetto can load in the 2 GB that a browser gives it, or 0. */
    uint64_t viewable_size;

    /* May be NULL. Member 0 calls these after it appends a piece, and at the end. */
    void (*index_piece)(struct output *output, const struct piece *piece);
    void (*finish_index)(struct output *output);
};

/* Writes no events, only the description. */
extern const struct writer description_writer;

#endif
