/* Finds the latest entry into each synchronising collective. The maximum travels up a tree of the
 * communicator's members and down again, so no rank hears from more than a few others. */
#ifndef RANKWEAVE_TRACE_PIPELINE_BARRIERS_H
#define RANKWEAVE_TRACE_PIPELINE_BARRIERS_H

#include "base/map.h"
#include "trace/model/model.h"
#include "trace/pipeline/notes.h"

enum {
    BARRIER_FAN = 8
};

struct barriers {
    ARRAY(struct barrier) open;
    struct map index_by_key;
};

/* Names a barrier event's collective, in the same way on every member. */
uint64_t barrier_key(const struct process *process, const struct event *event);

/* The world ranks next to this process in the tree; UNKNOWN where there is none. */
int32_t barrier_parent(const struct process *process, uint32_t comm);
int32_t barrier_child(const struct process *process, uint32_t comm, int32_t number);

/* May be called again for an entry that has moved. These two are false when memory runs out. */
MUST_CHECK bool barriers_enter(struct job_rank *rank, const struct event *entry);
MUST_CHECK bool barriers_take_note(struct job_rank *rank, const struct note *note);

/* The latest entry that is known so far, or NO_TIME. */
int64_t barriers_latest_entry(const struct job_rank *rank, const struct event *exit);

/* Passes on whatever has changed. */
void barriers_post_notes(struct job *job, struct job_rank *rank);

void barriers_leave(struct job_rank *rank, const struct event *exit);

/* Forgets those that were left, and the entries of others that are too early to matter. */
MUST_CHECK bool barriers_tidy(struct barriers *barriers, int64_t too_early_ns);

void barriers_free(struct barriers *barriers);

#endif
