#include "analysis/mpi/mpi_polls.h"

enum {
    /* What a loop that does nothing else may spend between two polls: enough for an interpreter,
     * and more on a crowded CPU, which it yields each time. */
    IDLE_NS_PER_POLL = 400,
    CROWDED_IDLE_NS_PER_POLL = 3000,
    LEAST_SLEEPING_POLLS = 3,
    SHORTEST_SLEEP_NS = 50000 /* Linux lets any sleep run over by this much */
};

enum pastime {
    PASTIME_WORKING,
    PASTIME_SLEEPING,
    PASTIME_SPINNING
};

/* What the loop mostly did, if it ended at that time. */
static enum pastime pastime_of(const struct timeline *timeline, const struct poll_loop *loop,
                               int64_t end_ns)
{
    double length_ns = (double)(end_ns - timeline->starts.items[loop->first]);
    double preempted_ns = (double)loop->off_cpu.preempted_ns;
    double per_poll_ns =
        preempted_ns > length_ns / 10 ? CROWDED_IDLE_NS_PER_POLL : IDLE_NS_PER_POLL;
    double between_ns = length_ns - MAX((double)loop->in_calls_ns, preempted_ns) -
                        (double)(loop->failed_polls + loop->empty_successes) * per_poll_ns;
    double half_ns = (length_ns - preempted_ns) / 2;

    if (between_ns < half_ns)
        return PASTIME_SPINNING;
    return between_ns - (double)loop->off_cpu.blocked_ns < half_ns &&
                   loop->failed_polls >= LEAST_SLEEPING_POLLS
               ? PASTIME_SLEEPING
               : PASTIME_WORKING;
}

/* Lets the segment start where the loop does. Those between keep their numbers, but no length. */
static void merge_into(struct timeline *timeline, const struct poll_loop *loop, uint32_t segment,
                       int64_t end_ns)
{
    int64_t start_ns = timeline->starts.items[loop->first];

    for (uint32_t i = loop->first + 1; i <= segment; i++)
        timeline->starts.items[i] = start_ns;
    for (size_t i = timeline->starvations.count;
         i-- && timeline->starvations.items[i].range.last >= segment;)
        if (timeline->starvations.items[i].range.first == segment)
            timeline->starvations.items[i].share =
                (float)loop->off_cpu.preempted_ns / (float)MAX(end_ns - start_ns, 1);
}

static void confirm_sleep(struct timeline *timeline, struct poll_loop *loop)
{
    if (!loop->found_segment)
        return;
    merge_into(timeline, loop, loop->found_segment, loop->last_end_ns);
    *loop = (struct poll_loop){0};
}

void mpi_polls_take_run(struct mpi_thread *thread, struct poll_loop *loop,
                        const struct event *polls)
{
    confirm_sleep(&thread->timeline, loop);
    loop->last = timeline_last_segment(&thread->timeline);
    loop->first = loop->first ?: loop->last;
    loop->failed_polls += polls->calls;
    loop->in_calls_ns += polls->estimated_ns;
    loop->last_end_ns = MAX(loop->last_end_ns, polls->time_ns + polls->observed_ns);
}

static void add_off_cpu(struct off_cpu *sum, struct off_cpu part)
{
    sum->preempted_ns += part.preempted_ns;
    sum->blocked_ns += part.blocked_ns;
}

/* The loop spun, but the trace does not show what for. Any work after its last poll stays work. */
static bool give_up(struct timeline *timeline, struct poll_loop *loop, int64_t next_ns)
{
    int64_t end_ns = MIN(loop->last_end_ns, next_ns);
    bool has_spun = loop->failed_polls >= LEAST_SLEEPING_POLLS &&
                    loop->last + 1 < timeline->regions.count &&
                    pastime_of(timeline, loop, end_ns) == PASTIME_SPINNING;
    uint32_t last = loop->last;

    if (has_spun) {
        int64_t *after_ns = &timeline->starts.items[last + 1];

        merge_into(timeline, loop, last, end_ns);
        if (last + 2 < timeline->regions.count)
            end_ns = MIN(end_ns, after_ns[1]);
        *after_ns = MAX(*after_ns, end_ns);
    }
    *loop = (struct poll_loop){0};
    return !has_spun || timeline_mark_unmatched(timeline, last);
}

static bool take_finding_call(struct mpi_thread *thread, struct poll_loop *loop,
                              const struct site *site, int64_t end_ns)
{
    struct timeline *timeline = &thread->timeline;
    uint32_t segment = thread->call.segment;
    bool is_poll = thread->call.meaning.kind == KIND_POLL;
    enum pastime pastime = pastime_of(timeline, loop, timeline->starts.items[segment]);
    const struct starvation *last =
        timeline->starvations.count ? &timeline->starvations.items[timeline->starvations.count - 1]
                                    : NULL;

    /* Merging sets the share. */
    if (loop->off_cpu.preempted_ns &&
        (!timeline->starvations.count || last->range.first != segment) &&
        !ARRAY_PUSH(timeline->starvations, (struct starvation){{segment, segment}, 0}))
        return false;
    thread->call.has_waited = pastime != PASTIME_WORKING;
    /* A loop that sleeps until it blocks instead had its own reasons, unless it had peeked. */
    if (pastime == PASTIME_SLEEPING && (is_poll || loop->empty_successes == 1)) {
        loop->found_segment = segment;
        loop->found_site = site;
        loop->last_end_ns = end_ns;
        return true;
    }
    if (pastime == PASTIME_SPINNING)
        merge_into(timeline, loop, segment, end_ns);
    *loop = (struct poll_loop){0};
    return true;
}

bool mpi_polls_take_end(struct mpi_thread *thread, struct poll_loop *loop, const struct site *site,
                        int64_t end_ns, bool is_local, const struct off_cpu *off_cpu)
{
    struct timeline *timeline = &thread->timeline;
    enum site_kind kind = thread->call.meaning.kind;
    int64_t begin_ns = timeline->starts.items[thread->call.segment];

    if (loop->found_segment && kind == KIND_POLL && is_local && site == loop->found_site) {
        /* With no sleep before it, this only tests the next of several requests. */
        if (begin_ns - loop->last_end_ns < SHORTEST_SLEEP_NS)
            return true;
        loop->found_segment = 0;
    }
    confirm_sleep(timeline, loop);
    if (!loop->first)
        return true;
    if (loop->first < thread->previous_call)
        add_off_cpu(&loop->off_cpu, off_cpu[OFF_CPU_BEFORE_CALL]);
    add_off_cpu(&loop->off_cpu, off_cpu[OFF_CPU_AMONG_POLLS]);
    if (kind == KIND_WAIT || kind == KIND_PROBE || kind == KIND_WINDOW_WAIT ||
        (kind == KIND_POLL && !is_local))
        return take_finding_call(thread, loop, site, end_ns);
    if (!is_local)
        return give_up(timeline, loop, begin_ns);
    add_off_cpu(&loop->off_cpu, off_cpu[OFF_CPU_IN_CALL]);
    loop->in_calls_ns += end_ns - begin_ns;
    loop->empty_successes += kind == KIND_POLL;
    return true;
}

bool mpi_polls_finish(struct mpi_thread *thread, struct poll_loop *loop)
{
    confirm_sleep(&thread->timeline, loop);
    return !loop->first || give_up(&thread->timeline, loop, INT64_MAX);
}
