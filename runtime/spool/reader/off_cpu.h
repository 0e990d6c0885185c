/* Gives the records of a thread's time off its CPU to the calls that are shown. */
#ifndef RANKWEAVE_SPOOL_READER_OFF_CPU_H
#define RANKWEAVE_SPOOL_READER_OFF_CPU_H

#include "spool/reader/calls.h"

struct off_cpu_times {
    int64_t preempted_ns, blocked_ns;
};

/* What waits for the thread's next call. A checkpoint leaves it out, as it does the time itself. */
struct off_cpu_since_call {
    struct off_cpu_times parts[OFF_CPU_IN_CALL];
    enum off_cpu_part current; /* the first, until a run of polls is shown */
    bool has_any;
};

/* `call` is the innermost open one, or NULL. No more than `limit_ns` is taken. */
void off_cpu_take(struct call_decoder *decoder, struct off_cpu_since_call *since,
                  const struct open_call *call, const struct record *record, int64_t limit_ns);

/* Emits up to two events. */
void off_cpu_emit_before_call(struct call_decoder *decoder, struct off_cpu_since_call *since);

/* For a call that is shown, after its begin. */
static inline void off_cpu_enter_call(struct call_decoder *decoder,
                                      struct off_cpu_since_call *since)
{
    if (UNLIKELY(since->has_any))
        off_cpu_emit_before_call(decoder, since);
    since->current = OFF_CPU_BEFORE_CALL;
}

#endif
