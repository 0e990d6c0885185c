#include "spool/reader/off_cpu.h"

static void emit(struct call_decoder *decoder, enum off_cpu_part part, struct off_cpu_times times)
{
    if (!times.preempted_ns && !times.blocked_ns)
        return;
    struct event *event = decoder_emit(decoder, EVENT_OFF_CPU);
    event->request = part;
    event->preempted_ns = times.preempted_ns;
    event->blocked_ns = times.blocked_ns;
}

static struct off_cpu_times times_in(const struct record *record, int64_t limit_ns)
{
    struct off_cpu_record stored;

    record_payload(record, &stored, sizeof stored);
    double preempted_ns = (double)wide_value(stored.preempted_ns);
    double blocked_ns = (double)wide_value(stored.blocked_ns);
    double share = MIN((double)limit_ns / MAX(preempted_ns + blocked_ns, 1), 1);
    return (struct off_cpu_times){(int64_t)(preempted_ns * share), (int64_t)(blocked_ns * share)};
}

/* A hidden call is part of the time between the two that are shown. MPI_Init and MPI_Finalize
 * have calls and our own work within them, so only what comes before them is told. */
void off_cpu_take(struct call_decoder *decoder, struct off_cpu_since_call *since,
                  const struct open_call *call, const struct record *record, int64_t limit_ns)
{
    struct off_cpu_times times = times_in(record, limit_ns), *sum = &since->parts[since->current];

    if (call && call->site != HIDDEN_SITE) {
        if (call->role != ROLE_LIFETIME)
            emit(decoder, OFF_CPU_IN_CALL, times);
        return;
    }
    sum->preempted_ns = MIN(sum->preempted_ns + times.preempted_ns, OFF_CPU_LIMIT_NS - 1);
    sum->blocked_ns = MIN(sum->blocked_ns + times.blocked_ns, OFF_CPU_LIMIT_NS - 1);
    since->has_any = true;
}

void off_cpu_emit_before_call(struct call_decoder *decoder, struct off_cpu_since_call *since)
{
    emit(decoder, OFF_CPU_BEFORE_CALL, since->parts[OFF_CPU_BEFORE_CALL]);
    emit(decoder, OFF_CPU_AMONG_POLLS, since->parts[OFF_CPU_AMONG_POLLS]);
    *since = (struct off_cpu_since_call){0};
}
