/* The reader interface: one process's events, in order of their local time. */
#ifndef RANKWEAVE_TRACE_MODEL_READER_H
#define RANKWEAVE_TRACE_MODEL_READER_H

#include "trace/model/model.h"
#include "trace/model/sums.h"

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
    /* May be NULL. Adds up the whole run, also what is overwritten, and rewinds. False when memory
     * runs out. */
    bool (*sum_up)(struct reader *reader, struct sums *sums);
    void (*close)(struct reader *reader);
};

typedef ARRAY(int32_t) rank_list;

/* One of `count` nearly equal runs of a list. A zeroed one is the whole list. */
struct portion {
    int32_t index, count;
};

static inline size_t portion_start(struct portion portion, size_t length)
{
    return length * (size_t)portion.index / (size_t)MAX(portion.count, 1);
}

/* The index of the portion, among `count`, that has this item. */
static inline size_t portion_holding(size_t item, size_t length, size_t count)
{
    return ((item + 1) * count - 1) / length;
}

static inline size_t portion_end(struct portion portion, size_t length)
{
    return portion_start((struct portion){portion.index + 1, portion.count}, length);
}

#endif
