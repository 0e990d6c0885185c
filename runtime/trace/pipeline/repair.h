/* Makes a thread's times causal. Alignment leaves an error, so an effect may be stamped before its
 * cause on another host. Such an event moves to just after the cause. The events that follow move
 * with it, by less and less, so that order, nesting and nearly all of their durations are kept. */
#ifndef RANKWEAVE_TRACE_PIPELINE_REPAIR_H
#define RANKWEAVE_TRACE_PIPELINE_REPAIR_H

#include "base/compiler.h"
#include "base/map.h"

struct job;
struct job_rank;

struct repair {
    /* Each thread's state: before the window, after the due events, and while sweeping. */
    struct thread_time *before, *after_due, *running;
    struct map moved_sends; /* flow to time, for those that moved after they were announced */
    bool is_stale;
    uint64_t moved_due;
    int64_t largest_move_ns;
};

MUST_CHECK bool repair_start(struct repair *repair, size_t thread_count);

/* Sets the times of the active events from all that is known so far. Times only ever rise. */
void repair_sweep(struct job *job, struct job_rank *rank);

/* When the message of this matched receive was sent. */
int64_t repair_send_time(const struct job_rank *rank, size_t index);

/* Makes the times of the due events final. */
void repair_commit(struct job_rank *rank);

/* Forgets the sends that moved to no later than `time_ns`, before all receives that are left. Not
 * every one has a receive to claim it. False when memory runs out. */
MUST_CHECK bool repair_forget_moves(struct repair *repair, int64_t time_ns);

void repair_free(struct repair *repair);

#endif
