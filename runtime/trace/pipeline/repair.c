#include "trace/pipeline/repair.h"

#include "trace/pipeline/job.h"

#include <string.h>

enum {
    /* A shift fades by 1/128 of the time that passes. */
    FADE_BITS = 7,
    /* A clock that gains faster than a shift fades pushes the others on, and they push it in turn.
     * Carrying only this part of the slack on to later events keeps that from adding up. */
    CARRIED_SLACK_DIVISOR = 4
};

struct thread_time {
    int64_t aligned_ns; /* of its last event, while it has a shift */
    int64_t final_ns;
    int64_t scaled_shift; /* nanoseconds << FADE_BITS */
};

bool repair_start(struct repair *repair, size_t thread_count)
{
    *repair = (struct repair){.before = calloc(3 * thread_count + 1, sizeof *repair->before)};
    if (!repair->before)
        return false;
    repair->after_due = repair->before + thread_count;
    repair->running = repair->after_due + thread_count;
    for (size_t i = 0; i < thread_count; i++)
        repair->before[i].aligned_ns = repair->before[i].final_ns = -NO_BOUND_NS * 2;
    return true;
}

int64_t repair_send_time(const struct job_rank *rank, size_t index)
{
    const uint64_t *moved =
        map_find(&rank->repair.moved_sends, rank->window.events.items[index].flow);

    return moved ? (int64_t)*moved : rank->window.timings.items[index].partner_ns;
}

static int64_t cause_of(const struct job *job, const struct job_rank *rank, size_t index)
{
    const struct event *event = &rank->window.events.items[index];

    if (event->kind == EVENT_RECEIVE && event->flags & EVENT_HAS_ARROW)
        return repair_send_time(rank, index);
    if (event->kind == EVENT_BARRIER_EXIT && job->has_several_clocks)
        return barriers_latest_entry(rank, event);
    return NO_TIME;
}

/* Returns whether the event is shifted. */
static bool place_anyhow(struct job *job, struct job_rank *rank, size_t index)
{
    struct event *event = &rank->window.events.items[index];
    struct thread_time *thread = &rank->repair.running[event->thread];
    int64_t aligned_ns = rank->window.timings.items[index].aligned_ns, shift_ns = 0;

    if (thread->scaled_shift) {
        thread->scaled_shift = MAX(thread->scaled_shift - (aligned_ns - thread->aligned_ns), 0);
        shift_ns = thread->scaled_shift >> FADE_BITS;
    }
    thread->aligned_ns = aligned_ns;
    /* No viewer shows these, so they need no time of their own. */
    if (event->kind >= EVENT_START) {
        event->time_ns = MAX(aligned_ns + shift_ns, thread->final_ns);
        return shift_ns;
    }
    int64_t final_ns = MAX(aligned_ns + shift_ns, thread->final_ns + STEP_NS);
    /* A cause beyond the slack is no clock error, but a pairing that MPI left open. */
    int64_t cause_ns = cause_of(job, rank, index);

    if (cause_ns >= final_ns && cause_ns - aligned_ns <= job->slack_ns) {
        final_ns = cause_ns + 1;
        shift_ns = final_ns - aligned_ns;
        thread->scaled_shift = MIN(shift_ns, job->slack_ns / CARRIED_SLACK_DIVISOR) << FADE_BITS;
        rank->repair.largest_move_ns = MAX(rank->repair.largest_move_ns, shift_ns);
    }
    event->time_ns = final_ns;
    thread->final_ns = final_ns + (event->kind == EVENT_POLLS ? event->estimated_ns : 0);
    if (event->kind == EVENT_BARRIER_ENTER && job->has_several_clocks)
        job_check(job, barriers_enter(rank, event));
    return shift_ns;
}

/* Returns how many slices end late because of a shift. Most events have neither a shift nor a known
 * cause, and only need a time of their own. */
static uint64_t sweep(struct job *job, struct job_rank *rank, size_t first, size_t end)
{
    const unsigned barrier_kinds = 1 << EVENT_BARRIER_ENTER | 1 << EVENT_BARRIER_EXIT;
    const unsigned rare_kinds = 1 << EVENT_POLLS | (job->has_several_clocks ? barrier_kinds : 0);
    struct event *events = rank->window.events.items;
    const struct timing *timings = rank->window.timings.items;
    struct thread_time *threads = rank->repair.running;
    uint64_t moved = 0;

    for (size_t i = first; i < end; i++) {
        struct event *event = &events[i];
        struct thread_time *thread = &threads[event->thread];

        if (UNLIKELY(thread->scaled_shift || rare_kinds >> event->kind & 1 ||
                     event->flags & EVENT_HAS_ARROW))
            moved += place_anyhow(job, rank, i) && event->kind != EVENT_BEGIN &&
                     event->kind <= EVENT_POLLS;
        else if (event->kind < EVENT_START)
            event->time_ns = thread->final_ns =
                MAX(timings[i].aligned_ns, thread->final_ns + STEP_NS);
        else
            event->time_ns = MAX(timings[i].aligned_ns, thread->final_ns);
    }
    return moved;
}

void repair_sweep(struct job *job, struct job_rank *rank)
{
    struct repair *repair = &rank->repair;
    size_t size = rank->process->threads.count * sizeof *repair->before;

    memcpy(repair->running, repair->before, size);
    repair->moved_due = sweep(job, rank, rank->window.first, rank->window.due);
    memcpy(repair->after_due, repair->running, size);
    sweep(job, rank, rank->window.due, rank->window.active);
    repair->is_stale = false;
}

void repair_commit(struct job_rank *rank)
{
    struct repair *repair = &rank->repair;

    memcpy(repair->before, repair->after_due,
           rank->process->threads.count * sizeof *repair->before);
    rank->tally.moved += repair->moved_due;
    rank->tally.largest_move_ns = repair->largest_move_ns;
}

bool repair_forget_moves(struct repair *repair, int64_t time_ns)
{
    struct map all = repair->moved_sends;
    bool has_memory = true;

    repair->moved_sends = (struct map){0};
    for (size_t i = 0; i < all.capacity && has_memory; i++) {
        const struct map_entry *send = &all.entries[i];
        if (!send->used || (int64_t)send->value <= time_ns)
            continue;
        uint64_t *kept = map_insert(&repair->moved_sends, send->key);
        if ((has_memory = kept))
            *kept = send->value;
    }
    map_free(&all);
    return has_memory;
}

void repair_free(struct repair *repair)
{
    free(repair->before);
    map_free(&repair->moved_sends);
}
