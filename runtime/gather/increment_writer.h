/* The JSON side of an increment: it takes whole slices and single events, in any order. */
#ifndef RANKWEAVE_GATHER_INCREMENT_WRITER_H
#define RANKWEAVE_GATHER_INCREMENT_WRITER_H

#include "trace/output/writer.h"

enum {
    INCREMENT_TRACK_LIMIT = 256
};

/* Slices that would overlap go to another track of the same name. It outlasts the writers. */
struct given_track {
    char name[THREAD_NAME_SIZE];
    int64_t end_ns;
};

typedef ARRAY(struct given_track) given_tracks;

struct increment_writer {
    const struct process *process;
    given_tracks *tracks;
    /* Set up at the first event, so that nothing is written if there is none. */
    struct process view;
    struct shown_process shown;
    int32_t *tids;
    struct stream *stream;
    struct packer packer;
    struct output output;
    details_buffer details;
    bool out_of_memory;
};

void increment_writer_start(struct increment_writer *writer, const struct process *process,
                            given_tracks *tracks, int fd);
void increment_writer_add(struct increment_writer *writer, const struct event *events,
                          size_t count);
/* For an EVENT_UNORDERED whose times are converted. */
void increment_writer_add_unordered(struct increment_writer *writer, struct event event);
/* The events of a JSON array, as they are but for line breaks, which it overwrites. */
void increment_writer_add_json(struct increment_writer *writer, char *array, size_t size);
/* What an object's description would say. `unix_time_ns` is that of `time_ns`. */
void increment_writer_describe(struct increment_writer *writer, int64_t time_ns,
                               int64_t unix_time_ns);
/* Returns 0 or an errno value. */
int increment_writer_finish(struct increment_writer *writer);

#endif
