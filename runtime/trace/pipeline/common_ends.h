/* Evidence on clocks from collectives on GPUs. Their members may start far apart, but all end
 * within about the time that the quickest of them took, which is the transfer with no waiting. */
#ifndef RANKWEAVE_TRACE_PIPELINE_COMMON_ENDS_H
#define RANKWEAVE_TRACE_PIPELINE_COMMON_ENDS_H

#include "trace/pipeline/job.h"

/* What is known is the same as if a message had gone from one clock to the other. */
typedef void delay_observer(void *context, uint64_t from_clock, uint64_t to_clock, int64_t time_ns,
                            int64_t delay_ns);

/* Set the first three, and zero the rest. */
struct common_ends {
    struct job *job;
    delay_observer *observe;
    void *context;
    ARRAY(struct member_end) outgoing, held;
};

/* Takes a barrier's exit that has EVENT_ENDS_TOGETHER. */
void common_ends_add(struct common_ends *ends, const struct job_rank *rank,
                     const struct event *exit);
/* All members call this once per window, and once more with `is_last`. */
void common_ends_exchange(struct common_ends *ends, bool is_last);
void common_ends_free(struct common_ends *ends);

#endif
