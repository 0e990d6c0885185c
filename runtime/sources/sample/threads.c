#include "sources/sample/threads.h"

#include "clock/clock.h"
#include "sources/sample/proc.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    LOOK_LIMIT = 4,
    SAMPLES_TO_RULE_OUT_PYTHON = 32
};

static void close_streams(struct watched_thread *thread)
{
    for (size_t i = 0; i < GROUP_LIMIT; i++)
        stream_close(&thread->groups[i]);
    stream_close(&thread->alarm);
    glimpses_free(&thread->glimpses);
}

static struct perf_event_attr leader_for(const struct watched_thread *thread,
                                         const struct plan *plan, size_t size)
{
    struct perf_event_attr leader = plan_leader_for(plan, size, thread->stack_reach);

    if (thread->wakes_for_each_sample) {
        leader.watermark = 0;
        leader.wakeup_events = 1;
    }
    return leader;
}

/* Other processes of the user may have used up what we took to be our share of locked memory. */
static bool open_first_group(struct watched_thread *thread, const struct plan *plan, size_t size)
{
    while (!stream_open(&thread->groups[0], thread->written.id, leader_for(thread, plan, size),
                        plan->groups[0], size))
        if (errno != ENOMEM || (size /= 2) < plan_least_buffer_size())
            return false;
    thread->copy_size = plan_copy_size(size, thread->stack_reach);
    return true;
}

/* The first group starts last, so that the others' timers go off just before its own. */
static bool open_streams(struct watched_thread *thread, const struct plan *plan, size_t index)
{
    struct perf_event_attr alarm = stream_quiet_event();
    size_t size = plan_least_buffer_size();
    pid_t id = thread->written.id;

    alarm.task = alarm.watermark = 1;
    alarm.wakeup_watermark = 1;
    bool is_open = stream_open(&thread->alarm, id, alarm, 0, (size_t)getpagesize());
    for (size_t i = 1; is_open && i < plan->group_count; i++)
        is_open = stream_open(&thread->groups[i], id, plan->timer, plan->groups[i], size);
    return is_open && open_first_group(thread, plan, plan_buffer_size(plan, index));
}

/* A thread may go on for long with no switch. Its CPU clock moves only while it has a CPU. */
static void note_first_state(struct watched_thread *thread)
{
    pid_t id = thread->written.id;
    struct proc_status status = {0};
    bool is_known = proc_read_thread(id, &status);
    int64_t before_ns = proc_thread_cpu_ns(id);

    thread->has_ended = status.state == 'Z';
    thread->first_state = !is_known || thread->has_ended        ? SAMPLER_UNSEEN
                          : status.state != 'R'                 ? SAMPLER_BLOCKED
                          : proc_thread_cpu_ns(id) != before_ns ? SAMPLER_RUNNING
                                                                : SAMPLER_PREEMPTED;
    thread->first_cpu = status.cpu;
    thread->first_ns = clock_monotonic_ns();
    snprintf(thread->written.name, sizeof thread->written.name, "%s",
             id == getpid() ? "main" : status.name);
}

/* One that cannot be watched is listed all the same, so that it is not tried again and again. */
static bool add_thread(thread_list *threads, struct plan *plan, pid_t id)
{
    struct watched_thread *thread = calloc(1, sizeof *thread);

    if (!thread || !ARRAY_PUSH(*threads, thread)) {
        free(thread);
        plan_lacks(plan, "some threads", "memory ran out");
        return false;
    }
    thread->written.id = id;
    thread->is_listed = true;
    thread->wakes_for_each_sample = plan->python.layout;
    /* The ids in /proc may be those of another namespace. */
    if (proc_thread_cpu_ns(id) < 0)
        return false;
    if (open_streams(thread, plan, threads->count - 1)) {
        note_first_state(thread);
        return true;
    }
    if (errno != ESRCH)
        plan_lacks_events(plan, "some threads", errno);
    close_streams(thread);
    return false;
}

/* /proc lists threads from the oldest on, as we do, so the search is short. */
static struct watched_thread *find(const thread_list *threads, pid_t id, size_t *place)
{
    for (size_t i = 0; i < threads->count; i++, ++*place) {
        struct watched_thread *thread = threads->items[*place % threads->count];

        if (thread->written.id == id)
            return thread;
    }
    return NULL;
}

static bool look_once(thread_list *threads, struct plan *plan, pid_t own, thread_ids *ids)
{
    bool has_added = false;
    size_t place = 0;

    if (!proc_list_threads(ids))
        return false;
    for (size_t i = 0; i < threads->count; i++)
        threads->items[i]->is_listed = false;
    for (size_t i = 0; i < ids->count; i++) {
        struct watched_thread *thread = find(threads, ids->items[i], &place);

        if (thread)
            thread->is_listed = true;
        else if (ids->items[i] != own)
            has_added |= add_thread(threads, plan, ids->items[i]);
    }
    /* A listing may skip a thread while another one ends. */
    for (size_t i = 0; i < threads->count; i++)
        if (!threads->items[i]->is_listed && proc_thread_cpu_ns(threads->items[i]->written.id) < 0)
            threads->items[i]->has_ended = true;
    return has_added;
}

/* A new thread may have started others before it had an alarm. */
void threads_look_around(thread_list *threads, struct plan *plan, pid_t own)
{
    thread_ids ids = {0};

    for (int i = 0; i < LOOK_LIMIT && look_once(threads, plan, own, &ids); i++)
        continue;
    ARRAY_FREE(ids);
}

bool threads_take_alarms(const thread_list *threads)
{
    bool any = false;

    for (size_t i = 0; i < threads->count; i++) {
        struct stream *alarm = &threads->items[i]->alarm;
        uint64_t head = stream_head(alarm);

        any |= head != stream_tail(alarm);
        stream_release(alarm, head);
    }
    return any;
}

bool threads_catch_glimpses(const thread_list *threads, const struct plan *plan)
{
    bool is_any_due = false;

    for (size_t i = 0; i < threads->count; i++) {
        struct watched_thread *thread = threads->items[i];

        if (thread->wakes_for_each_sample)
            glimpses_catch(&thread->glimpses, plan, &thread->groups[0], thread->written.id);
        for (size_t group = 0; group < plan->group_count; group++)
            is_any_due |= stream_is_due(&thread->groups[group]);
        is_any_due |= stream_head(&thread->alarm) != stream_tail(&thread->alarm);
    }
    return is_any_due;
}

/* An event's way of waking and the size of its samples are set when it is opened. */
static void reopen(struct watched_thread *thread, struct plan *plan, uint64_t now_ns)
{
    size_t size = thread->groups[0].size;

    stream_close(&thread->groups[0]);
    glimpses_free(&thread->glimpses);
    journal_state(&thread->written, now_ns, SAMPLER_UNSEEN, 0);
    if (open_first_group(thread, plan, size))
        note_first_state(thread);
    else if (errno != ESRCH)
        plan_lacks_events(plan, "some threads", errno);
}

void threads_sort_out(const thread_list *threads, struct plan *plan, uint64_t now_ns)
{
    for (size_t i = 0; i < threads->count; i++) {
        struct watched_thread *thread = threads->items[i];
        /* The main thread starts the interpreter, however long that takes. */
        bool may_run_python =
            thread->written.id == plan->python.process || thread->has_run_python ||
            (thread->wakes_for_each_sample &&
             thread->glimpses.samples_outside_python < SAMPLES_TO_RULE_OUT_PYTHON);

        if (may_run_python == thread->wakes_for_each_sample || !thread->groups[0].page)
            continue;
        thread->wakes_for_each_sample = may_run_python;
        reopen(thread, plan, now_ns);
    }
}

void threads_deepen(const thread_list *threads, struct plan *plan, uint64_t now_ns)
{
    for (size_t i = 0; i < threads->count; i++) {
        struct watched_thread *thread = threads->items[i];

        if (thread->groups[0].page &&
            plan_copy_size(thread->groups[0].size, thread->stack_reach) > thread->copy_size)
            reopen(thread, plan, now_ns);
    }
}

void threads_drop(thread_list *threads, bool all)
{
    size_t kept = 0;

    for (size_t i = 0; i < threads->count; i++) {
        struct watched_thread *thread = threads->items[i];

        if (all || thread->has_ended)
            close_streams(thread);
        if (all || (thread->has_ended && !thread->is_listed))
            free(thread);
        else
            threads->items[kept++] = thread;
    }
    threads->count = kept;
    if (!kept)
        ARRAY_FREE(*threads);
}
