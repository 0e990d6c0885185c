/* The reader interface: one process's events, in order of their local time. */
#ifndef RANKWEAVE_TRACE_MODEL_READER_H
#define RANKWEAVE_TRACE_MODEL_READER_H

#include "trace/model/model.h"

enum {
    READER_LEAST_ROOM = 4
};

struct reader {
    struct process process;
    bool out_of_memory;

    /* Fills in up to `room` events and returns how many; 0 at the end. */
    size_t (*read)(struct reader *reader, struct event *events, size_t room);
    void (*rewind)(struct reader *reader);
    /* May be NULL. Called before reading, it lets the reader skip what lies outside this range,
     * but no part of a call that reaches into it. */
    void (*narrow)(struct reader *reader, int64_t from_ns, int64_t to_ns);
    void (*close)(struct reader *reader);
};

typedef ARRAY(int32_t) rank_list;

#endif
