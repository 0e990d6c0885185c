/* Notes: the timestamps that ranks tell each other, sent in batches. */
#ifndef RANKWEAVE_TRACE_PIPELINE_NOTES_H
#define RANKWEAVE_TRACE_PIPELINE_NOTES_H

#include "base/array.h"
#include "trace/team/team.h"

struct job;
struct job_rank;

enum note_kind {
    NOTE_SEND,       /* key: the channel */
    NOTE_SEND_MOVED, /* key: the flow */
    NOTE_BARRIER_UP, /* key: the barrier */
    NOTE_BARRIER_DOWN
};

struct note {
    uint64_t key;
    uint64_t token;
    int64_t time_ns;
    int32_t rank; /* to whom */
    uint32_t kind;
};

struct outbox {
    ARRAY(struct note) notes;
    ARRAY(struct note) sorted;
    ARRAY(struct parcel) parcels;
    ARRAY(size_t) places; /* by member */
    ARRAY(int32_t) addressees;
};

typedef void note_handler(struct job *job, struct job_rank *rank, const struct note *note,
                          void *context);

/* False if the rank is not in the trace. */
bool notes_post(struct job *job, struct note note);

/* Delivers all members' notes; a handler must post none. Returns whether there were any. */
bool notes_exchange(struct job *job, note_handler *handler, void *context);

void outbox_free(struct outbox *outbox);

#endif
