/* Joins each receive to its send on another rank, and fixes the times of the due events. */
#ifndef RANKWEAVE_TRACE_PIPELINE_LINK_H
#define RANKWEAVE_TRACE_PIPELINE_LINK_H

#include "trace/pipeline/job.h"

/* All members call this once per window. */
void link_windows(struct job *job, int64_t horizon_ns);

/* The channel of a send or receive event, as its receiver knows it. */
uint64_t link_channel(const struct process *process, const struct event *event);

/* How many places of its channel an event leaves to receives that were posted earlier. */
static inline uint64_t link_overtaken(const struct event *event)
{
    return event->kind == EVENT_RECEIVE && !(event->flags & EVENT_NUMBERED) ? event->overtaken : 0;
}

/* Keeps the matcher small when a peer has stopped recording. Returns the halves given up. */
uint64_t link_forget_silent_peers(const struct job *job, struct job_rank *rank, int64_t horizon_ns);

#endif
